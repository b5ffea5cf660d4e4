"""What MCP servers cost while none of them is used."""

from dataclasses import dataclass
from statistics import median

import processes
import work
from model import Script
from place import Place

NAMES = ["github", "playwright", "sentry", "context7", "postgres"]


@dataclass
class Cost:
    processes: int
    request: int
    start: float


def measure(bare: Place, equipped: Place, rounds: int) -> tuple[Cost, Cost]:
    for name in NAMES:
        # One that was started would stay, and be counted.
        equipped.run([*equipped.agent.program, "mcp", "add", name, "--", "sleep", "600"])
    # In turns, so that a change in the machine's load falls on both.
    starts = [(bare.start_ms(), equipped.start_ms()) for _ in range(rounds + 1)][1:]

    def cost(place: Place, start_ms: float) -> Cost:
        with place.open() as terminal:
            work.wait_for_prompt(place, terminal)
            work.stream(place, terminal, Script(answer=work.END))
            return Cost(len(processes.family(terminal.pid)), place.model.script.request_bytes[0], start_ms)

    return cost(bare, median(pair[0] for pair in starts)), cost(equipped, median(pair[1] for pair in starts))
