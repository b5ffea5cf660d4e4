"""What ten times the input costs thumb."""

import itertools
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from statistics import median

import processes
from agents import FILE, put
from model import Call, Script
from place import Place, git
from terminal import BenchError
from work import END, PROSE, answer, stream, typical

# For rows that take seconds each.
SLOW_ROUNDS = 3


@dataclass
class Growth:
    what: str
    ms: float
    # Start-up and frames must stay flat. Anything else may grow in proportion.
    must_stay_flat: bool = False


def database(place: Place) -> sqlite3.Connection:
    return sqlite3.connect(place.home / ".local/share/thumb/thumb.db", isolation_level=None)


def converse(place: Place) -> None:
    place.model.play(Script(answer=answer(400), piece_bytes=400))
    place.run(place.agent.headless("go"))


def start_and_frame(place: Place, rounds: int, *flags: str) -> Iterator[Growth]:
    yield Growth("start", typical(rounds, lambda: place.start_ms(*flags)), must_stay_flat=True)
    with place.open(*flags) as terminal:
        terminal.see(place.agent.prompt_sign)
        terminal.rest(0.5)
        waits = [terminal.ms_to("Z", "Z" * count) for count in range(1, 16)]
        yield Growth("a key's frame", median(waits), must_stay_flat=True)
        terminal.send("\x15")
        terminal.rest(0.05)


def transcript(place: Place, rounds: int, messages: int) -> Iterator[Growth]:
    converse(place)
    with closing(database(place)) as db:
        db.execute(
            "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ?)"
            " INSERT INTO events (session, time, body) SELECT session, time, body FROM n, events"
            """ WHERE body NOT LIKE '{"type":"preamble"%' ORDER BY i, seq""",
            [messages // 2],
        )
        (session,) = db.execute("SELECT id FROM sessions").fetchone()
    yield from start_and_frame(place, rounds, "--continue")

    def end_shown() -> float:
        with place.open("--continue") as terminal:
            return (terminal.see(END) - terminal.started) * 1000

    yield Growth("start until its end shows", typical(rounds, end_shown))
    export = [*place.agent.program, "export", session]
    yield Growth("export", typical(rounds, lambda: place.run(export).wall_ms))


def diff(place: Place, rounds: int, lines: int) -> Iterator[Growth]:
    def source(operator: str) -> str:
        return "".join(f"fn f{line}() -> u32 {{ {line} {operator} 1 }}\n" for line in range(lines // 2))

    put(place.repo / "long.rs", source("+"))
    git(place.repo, "add", ".")
    git(place.repo, "commit", "-qm", "Long")
    put(place.repo / "long.rs", source("*"))
    yield Growth("start", typical(rounds, place.start_ms), must_stay_flat=True)
    opening, jumps = [], []
    for _ in range(rounds):
        with place.open() as terminal:
            terminal.see(place.agent.prompt_sign)
            terminal.ms_to("diff", "› diff")
            opening.append(terminal.ms_to("\r", "Keep"))
            terminal.rest(0.05)
            jumps.append(terminal.ms_to("\x1b[F", f"f{lines // 2 - 1}("))
    yield Growth("open it", median(opening))
    yield Growth("the frame at its end", median(jumps), must_stay_flat=True)


def repo(place: Place, rounds: int, files: int) -> Iterator[Growth]:
    yield from start_and_frame(place, rounds)
    yield Growth("the headless task", typical(rounds, lambda: place.ship().wall_ms))


def sessions(place: Place, rounds: int, count: int) -> Iterator[Growth]:
    converse(place)
    with closing(database(place)) as db:
        db.executescript(f"""
            CREATE TEMP TABLE copies AS
                WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
                SELECT 'copy' || i AS name FROM n;
            INSERT INTO sessions (id, repo, title, talked, updated, latest)
                SELECT name, repo, title, talked, updated, latest FROM copies, sessions;
            INSERT INTO events (session, time, body)
                SELECT name, time, body FROM copies, events ORDER BY name, seq;
        """)
    yield from start_and_frame(place, rounds)
    listing = [*place.agent.program, "sessions"]
    yield Growth("list them", typical(rounds, lambda: place.run(listing).wall_ms))
    yield Growth("the headless task", typical(rounds, lambda: place.ship().wall_ms))


def code(place: Place, rounds: int, size: int) -> Iterator[Growth]:
    lines = "".join(f"fn f{line}() -> u32 {{ {line} + 1 }}\n" for line in range(size))[:size]
    with place.open() as terminal:
        terminal.see(place.agent.prompt_sign)
        cpu, _ = stream(place, terminal, Script(answer=f"```rust\n{lines}\n```\n\n{END}", piece_bytes=60))
        yield Growth("CPU to stream it", cpu)


def run_calls(place: Place, calls: list[Call], at_once: int = 1) -> float:
    script = place.model.play(Script(calls, calls_at_once=at_once, pause_seconds=0))
    cost = place.run(place.agent.headless("go"))
    if not script.request_bytes[1:]:
        raise BenchError("it sent no results")
    return cost.cpu_ms


def many_calls(place: Place, rounds: int, count: int) -> Iterator[Growth]:
    reads = [Call("read", {"path": FILE, "limit": number + 1}) for number in range(count)]
    edits = [
        Call("edit", {"path": FILE, "old_string": f"absent {number}", "new_string": "x"})
        for number in range(count)
    ]
    for what, calls in [("CPU for reads", reads), ("CPU for edits that fail", edits)]:
        yield Growth(what, typical(rounds, partial(run_calls, place, calls, count)))

    def write() -> float:
        writes = [Call("write", {"path": f"new/{number}.txt", "content": "new\n"}) for number in range(count)]
        spent = run_calls(place, writes, count)
        if not (place.repo / f"new/{count - 1}.txt").exists():
            raise BenchError("the files were not written")
        # Not deleted: ext4 would pass over each freed inode again for every new file of the next round.
        (place.repo / "new").rename(tempfile.mkdtemp(dir=place.repo.parent))
        return spent

    def read_on_screen() -> float:
        with place.open() as terminal:
            terminal.see(place.agent.prompt_sign)
            return stream(place, terminal, Script(reads, answer=END, calls_at_once=count, pause_seconds=0))[0]

    yield Growth("CPU for new files", typical(min(rounds, SLOW_ROUNDS), write))
    yield Growth("CPU for reads in the UI", typical(min(rounds, SLOW_ROUNDS), read_on_screen))


def commit(place: Place, rounds: int, files: int) -> Iterator[Growth]:
    for number in range(files):
        put(place.repo / f"new/part{number // 30}/file{number}.js", f"exports.n = {number}\n")

    def run() -> float:
        git(place.repo, "reset", "-q", "origin/main")
        return place.run(place.agent.headless("commit: Many")).cpu_ms

    # The first also writes the objects.
    yield Growth("CPU, with git's", typical(min(rounds, SLOW_ROUNDS), run))


def memory(place: Place, rounds: int, size: int) -> Iterator[Growth]:
    versions = itertools.count()

    def rewrite() -> float:
        version = next(versions)
        # The headings stay, so that the changes are many and apart.
        text = "".join(
            f"## Part {n:04}\n- Rule {n:04} holds in v{version:02}.\n\n" for n in range(size // 40)
        )
        write = Call("write", {"path": "memory.md", "content": text})
        spent = run_calls(place, [Call("read", {"path": "memory.md"}), write])
        if (place.repo / "memory.md").read_text() != text:
            raise BenchError("memory.md was not written")
        return spent

    put(place.repo / "memory.md", "- Use make.\n")
    yield Growth("CPU to rewrite it", typical(rounds, rewrite))


def shown(place: Place, text: str) -> float:
    """The CPU time to show an answer that comes in 100 pieces."""
    with place.open() as terminal:
        terminal.see(place.agent.prompt_sign)
        return stream(place, terminal, Script(answer=f"{text}\n\n{END}", piece_bytes=len(text) // 100))[0]


def reply(place: Place, rounds: int, size: int) -> Iterator[Growth]:
    yield Growth("CPU to show it", shown(place, answer(size).replace(END, "")))
    yield Growth("the same on one line", shown(place, (f"{PROSE} " * (size // len(PROSE)))[:size]))


def nesting(place: Place, rounds: int, levels: int) -> Iterator[Growth]:
    yield Growth("CPU to show it", shown(place, "> " * levels + "a *b* " * levels))


def paste(place: Place, rounds: int, size: int) -> Iterator[Growth]:
    def take(unit: str) -> float:
        with place.open() as terminal:
            terminal.see(place.agent.prompt_sign)
            terminal.rest(0.2)
            before = processes.cpu_ms(terminal.pid)
            terminal.paste(f"{unit * (size // len(unit))}\r{END}")
            terminal.see(END)
            spent = processes.cpu_ms(terminal.pid) - before
            terminal.send(place.agent.stop_key)
            terminal.rest(0.3)
            return spent

    for what, unit in [("CPU to take it", f"{PROSE}\r"), ("the same as one word", "abcdefghij")]:
        yield Growth(what, typical(rounds, partial(take, unit)))


def pipelines(place: Place, rounds: int, count: int) -> Iterator[Growth]:
    # The shell leaves at once, so this is thumb's reading of it.
    call = Call("bash", {"command": "exit; " + " && ".join(["a | b"] * count)})
    yield Growth("CPU to run it", typical(rounds, partial(run_calls, place, [call])))


@dataclass
class Case:
    unit: str
    small: int
    measure: Callable[[Place, int, int], Iterator[Growth]]


CASES = [
    Case("messages", 500, transcript),
    Case("lines of diff", 2000, diff),
    Case("files", 2000, repo),
    Case("sessions", 100, sessions),
    Case("bytes in a code block", 3000, code),
    Case("calls in one reply", 190, many_calls),
    Case("new files in a commit", 2000, commit),
    Case("bytes of memory.md", 2400, memory),
    Case("bytes in a reply", 300_000, reply),
    Case("levels of Markdown", 1000, nesting),
    Case("bytes of an unbracketed paste", 90_000, paste),
    Case("pipelines in a command", 500, pipelines),
]
