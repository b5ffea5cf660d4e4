"""Measures thumb beside its peers, and prints Markdown. Start it with scripts/bench."""

import argparse
import functools
import os
import re
import socket
import sys
import tempfile
from pathlib import Path

import big
import calls
import data
import growth
import limits
import parallel
import report
import servers
import work
from agents import COMMIT, FILE, PUSH, Agent, ClaudeCode, Codex, Crush, Editor, Pi, Thumb
from model import Model
from place import Place, make_repo
from terminal import BenchError

PARTS = ["native", "proot", "growth", "big", "limits", "sessions", "calls", "data", "mcp"]
# Otherwise Debian's proot prints over the screen whenever a signal ends a process.
PROOT = ["proot", "-v", "-1"]
SMALL_REPO, LARGE_REPO = 20, 20_000


class Bench:
    def __init__(self, scratch: Path, rounds: int) -> None:
        self.scratch, self.rounds, self.model = scratch, rounds, Model()
        self.shared_repo = functools.cache(functools.partial(make_repo, scratch))
        self.failures: list[str] = []

    def fail(self, what: str, error: BenchError) -> None:
        print(f"{what}: {error}", file=sys.stderr)
        self.failures.append(f"{what}: {str(error).splitlines()[0].rstrip(':')}")

    def measure(self, agent: Agent, wrapper: list[str]) -> dict[str, float]:
        small, large = (
            Place(agent, self.model, self.shared_repo(n), wrapper) for n in (SMALL_REPO, LARGE_REPO)
        )
        pieces = [work.start, work.start_large, work.headless, work.session, work.thumb_only]
        figures = {}
        agent.drop_from_cache()
        for piece in pieces:
            what = " ".join([*wrapper[:1], agent.name, piece.__name__])
            print(what, file=sys.stderr)
            try:
                # One by one, so that the figures before a failure are kept.
                for name, value in piece(large if piece is work.start_large else small, self.rounds):
                    figures[name] = value
            except BenchError as error:
                self.fail(what, error)
        return figures

    def floors(self, thumb: Agent, wrapper: list[str]) -> str:
        """What no agent can go below."""
        place = Place(thumb, self.model, self.shared_repo(SMALL_REPO), wrapper)
        script = f"echo >> {FILE}; {COMMIT}; {PUSH}"
        nothing = work.typical(self.rounds, lambda: place.run(["true"]).wall_ms)
        git = work.typical(self.rounds, lambda: place.run(["sh", "-ec", script]).wall_ms)
        cpu = work.typical(self.rounds, lambda: place.run(["sh", "-ec", script]).cpu_ms)
        return (
            f"With no agent, `true` takes {nothing:.1f} ms, "
            f"and git's own commit and push {git:.0f} ms, with {cpu:.0f} ms of CPU."
        )

    def grow(self, thumb: Agent, case: growth.Case) -> list[list[str]]:
        def at(size: int) -> list[growth.Growth]:
            repo = (
                self.shared_repo(size) if case.measure is growth.repo else make_repo(self.scratch, SMALL_REPO)
            )
            # These take milliseconds, so more rounds are cheap.
            return list(case.measure(Place(thumb, self.model, repo, []), self.rounds * 2 + 1, size))

        grown = f"{case.small:,} to {case.small * 10:,} {case.unit}"
        print(grown, file=sys.stderr)
        try:
            return [
                report.growth_row(grown, *pair)
                for pair in zip(at(case.small), at(case.small * 10), strict=True)
            ]
        except BenchError as error:
            self.fail(grown, error)
            return []

    def refusals(self, thumb: Agent) -> dict[str, tuple[float, float]]:
        costs = {}
        for name in limits.CASES:
            print(name, file=sys.stderr)
            try:
                costs[name] = limits.measure(Place(thumb, self.model, self.shared_repo(SMALL_REPO), []), name)
            except BenchError as error:
                self.fail(name, error)
        return costs

    def running_sessions(self, thumb: Agent) -> str:
        def cost(sessions: int) -> parallel.Cost:
            return parallel.measure(Place(thumb, self.model, self.shared_repo(SMALL_REPO), []), sessions)

        print("sessions", file=sys.stderr)
        try:
            return report.sessions(cost(1), cost(4))
        except BenchError as error:
            self.fail("sessions", error)
            return "Not measured."

    def send_faulty_calls(self, agents: list[Editor]) -> dict[str, list[calls.Verdict]]:
        def judge(case: calls.Case, agent: Editor) -> calls.Verdict:
            return calls.judge(case, agent, Place(agent, self.model, make_repo(self.scratch, 1), []))

        verdicts = {}
        for agent in agents:
            what = f"{agent.name} calls"
            print(what, file=sys.stderr)
            try:
                if judge(calls.CONTROL, agent) != "right":
                    raise BenchError("even an exact edit was not applied")
                verdicts[agent.name] = [judge(case, agent) for case in calls.CASES]
            except BenchError as error:
                self.fail(what, error)
        return verdicts

    def uploads(self, thumb: Agent) -> list[list[str]]:
        def new_place() -> Place:
            return Place(thumb, self.model, make_repo(self.scratch, SMALL_REPO), [])

        try:
            return [data.row(name, new_place) for name in data.SESSIONS]
        except BenchError as error:
            self.fail("data", error)
            return []

    def idle_servers(self, thumb: Agent) -> list[list[str]]:
        print("mcp", file=sys.stderr)
        bare, equipped = (Place(thumb, self.model, self.shared_repo(SMALL_REPO), []) for _ in range(2))
        try:
            return report.server_rows(*servers.measure(bare, equipped, self.rounds * 5))
        except BenchError as error:
            self.fail("mcp", error)
            return []

    def describe(self, agents: list[Agent]) -> str:
        places = [Place(agent, self.model, self.shared_repo(SMALL_REPO), []) for agent in agents]
        versions = ", ".join(
            f"{place.agent.name} {place.agent.version(place.environment)}" for place in places
        )
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        machine = f"{os.cpu_count()} cores of {processor[1] if processor else os.uname().machine}"
        return f"{versions}, on {machine}, with a load of {os.getloadavg()[0]:.1f} at the start."


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Measures thumb beside its peers.")
    parser.add_argument("--thumb", type=Path, required=True, help="the binary; by default one is built")
    parser.add_argument("--released", type=Path, help="the released binary, for the row on size")
    parser.add_argument("--peers", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=3, help="for each median (default: 3)")
    parser.add_argument("--only", choices=PARTS, action="append", help="this table; may be repeated")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    arguments = parser.parse_args()
    if not arguments.thumb.is_file() or not os.access(arguments.thumb, os.X_OK):
        parser.error(f"{arguments.thumb} is not a program")
    if arguments.released and not arguments.released.is_file():
        parser.error(f"{arguments.released} is not a file")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("the agents must have no network but loopback; start this with scripts/bench")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    # The model's thread must not hold up the one that reads the clock.
    sys.setswitchinterval(0.0002)
    parts = arguments.only or PARTS
    thumb = Thumb(arguments.thumb.resolve(), arguments.released and arguments.released.resolve())
    agents: list[Agent] = [thumb]
    editors: list[Editor] = [thumb]
    if not arguments.alone and {"native", "proot"} & set(parts):
        agents += [peer(arguments.peers) for peer in (Crush, Pi, Codex, ClaudeCode)]
    if not arguments.alone and "calls" in parts:
        editors += [Pi(arguments.peers), Crush(arguments.peers)]
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as scratch:
        bench = Bench(Path(scratch), arguments.rounds)
        print(bench.describe(list({agent.name: agent for agent in [*agents, *editors]}.values())))
        for part, title, wrapper in [("native", "Native", []), ("proot", "Under proot", PROOT)]:
            if part in parts:
                figures = {agent.name: bench.measure(agent, wrapper) for agent in agents}
                print(f"\n### {title}\n\n{report.comparison(figures)}")
                print(f"\n{bench.floors(agents[0], wrapper)}", flush=True)
        if "growth" in parts:
            rows = [row for case in growth.CASES for row in bench.grow(agents[0], case)]
            print(f"\n### Growth\n\n{report.growth(rows)}")
        if "big" in parts:
            print(f"\n### A big repo\n\n{big.table(thumb, bench.model, bench.scratch, PROOT, bench.fail)}")
        if "limits" in parts:
            print(f"\n### Past a limit\n\n{report.refusals(bench.refusals(thumb))}")
        if "sessions" in parts:
            print(f"\n### Four sessions\n\n{bench.running_sessions(thumb)}")
        if "calls" in parts:
            print(f"\n### Faulty calls\n\n{report.faulty_calls(bench.send_faulty_calls(editors))}")
        if "data" in parts:
            print(f"\n### Data\n\n{report.table(data.HEADINGS, bench.uploads(agents[0]))}")
        if "mcp" in parts:
            print(f"\n### Five MCP servers\n\n{report.servers(bench.idle_servers(thumb))}")
    if bench.failures:
        print("\nNot measured:\n", *(f"- {failure}" for failure in bench.failures), sep="\n")
    return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())
