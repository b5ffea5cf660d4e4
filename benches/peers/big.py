"""What a command and a Stop cost thumb in a big repo, and what touched files cost later runs."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median

import report
from agents import FILE, Agent, put
from model import Call, Model, Script
from place import Place, git, make_repo
from terminal import BenchError
from work import typical

HEADINGS = ["Measured", "Before, ms", "After, ms", "Ratio", "Target", "Met"]
SMALL, LARGE, UNTRACKED = 1_000, 100_000, 30_000
COMMANDS, ROUNDS = 15, 5
TOUCHED_FILES, TOUCHED_BYTES = 200, 1_000_000
STOP_MS = 100
# Of the time from the prompt to the first command's output.
STOP_MOMENTS = (0.02, 0.2, 0.4, 0.6, 0.8, 0.95)


class Arrivals(threading.Event):
    """As a script's `began`, it notes when each request came."""

    def __init__(self) -> None:
        super().__init__()
        self.times: list[float] = []

    def set(self) -> None:
        self.times.append(time.monotonic())
        super().set()


def command_ms(place: Place) -> float:
    """From one request to the next, around a command that appends a line. The first is left out."""
    calls = [Call("bash", {"command": f"echo {number} >> {FILE}"}) for number in range(COMMANDS + 1)]
    arrivals = Arrivals()
    place.model.play(Script(calls, began=arrivals))
    place.run(place.agent.headless("go"))
    if (place.repo / FILE).read_text().split()[-1] != str(COMMANDS):
        raise BenchError("the commands did not all run")
    git(place.repo, "checkout", "-q", FILE)
    return median(after - before for before, after in pairwise(arrivals.times[1:])) * 1000


def stop_ms(place: Place) -> float:
    """The slowest Stop: at several moments of the first walk and checkpoint, and in a command after them."""

    def stop_after(seconds: float | None) -> tuple[float, float]:
        with place.open() as terminal:
            terminal.see(place.agent.prompt_sign)
            place.model.play(Script([Call("bash", {"command": "echo be''gun; sleep 60"})]))
            terminal.say("go")
            sent = time.monotonic()
            if seconds is None:
                terminal.see("begun")
            else:
                terminal.see("Stop")
                terminal.rest(seconds)
            return time.monotonic() - sent, terminal.ms_to(place.agent.stop_key, place.agent.stop_sign)

    until_command, in_command = stop_after(None)
    return max(in_command, *(stop_after(until_command * moment)[1] for moment in STOP_MOMENTS))


def touched_ms(place: Place) -> tuple[float, float]:
    """A run with one command, before and after every file got a new time."""

    def run() -> float:
        place.model.play(Script([Call("bash", {"command": "touch ../ran"})]))
        return place.run(place.agent.headless("go")).wall_ms

    def set_times(seconds_ago: int) -> None:
        for path in paths:
            os.utime(path, (time.time() - seconds_ago,) * 2)

    paths = [place.repo / f"{number}.bin" for number in range(TOUCHED_FILES)]
    for number, path in enumerate(paths):
        path.write_bytes(bytes([number]) * TOUCHED_BYTES)
    set_times(60)
    git(place.repo, "add", ".")
    git(place.repo, "commit", "-qm", "Large")
    before = typical(ROUNDS, run)
    set_times(30)
    return before, typical(ROUNDS, run)


def doubling(what: str, before: float, after: float) -> list[str]:
    print(what, file=sys.stderr)
    figures = [report.number(figure) for figure in (before, after, after / before)]
    return [what, *figures, "2", report.verdict(after <= 2 * before)]


def rows(thumb: Agent, model: Model, scratch: Path, proot: list[str]) -> Iterator[list[str]]:
    small, large = make_repo(scratch, SMALL), make_repo(scratch, LARGE)
    ways = {"natively": [], "under proot": proot}
    base = {way: command_ms(Place(thumb, model, small, wrapper)) for way, wrapper in ways.items()}
    for more in ("", f" and {UNTRACKED:,} untracked"):
        for number in range(UNTRACKED if more else 0):
            put(large / f"node_modules/package{number // 30}/file{number}.js", f"exports.n = {number}\n")
        for way, wrapper in ways.items():
            what = f"A command {way}, from {SMALL:,} files to {LARGE:,}{more}"
            yield doubling(what, base[way], command_ms(Place(thumb, model, large, wrapper)))
        slowest = stop_ms(Place(thumb, model, large, proot))
        what = f"The slowest Stop under proot, at {LARGE:,} files{more}"
        yield [what, "–", report.number(slowest), "–", f"under {STOP_MS}", report.verdict(slowest < STOP_MS)]
    place = Place(thumb, model, make_repo(scratch, 1), [])
    yield doubling("A run, before and after `touch` of 200 MB of tracked files", *touched_ms(place))


def table(
    thumb: Agent, model: Model, scratch: Path, proot: list[str], fail: Callable[[str, BenchError], None]
) -> str:
    measured = []
    try:
        # One by one, so that the rows before a failure are kept.
        for row in rows(thumb, model, scratch, proot):
            measured.append(row)
    except BenchError as error:
        fail("big", error)
    return report.table(HEADINGS, measured)
