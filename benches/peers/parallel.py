"""What several running sessions cost in one UI."""

from dataclasses import dataclass

import processes
import work
from model import Script
from place import Place
from terminal import BenchError


@dataclass
class Cost:
    peak_megabytes: float
    idle_wakes: int


def measure(place: Place, sessions: int) -> Cost:
    with place.open() as terminal:
        terminal.see(place.agent.prompt_sign)
        script = place.model.play(Script(answer=work.answer(20_000)))

        def begin(line: str) -> None:
            before = len(script.request_bytes)
            terminal.say(line)
            terminal.until("a request", lambda: len(script.request_bytes) > before)

        begin("explain")
        for number in range(1, sessions):
            begin(f"/new explain part {number}")
        if script.ended_at or script.dropped_at:
            raise BenchError("the sessions did not all run at once")
        terminal.until("every answer end", lambda: len(script.ended_at) == sessions)
        terminal.see(work.END)
        terminal.rest(work.SETTLE_SECONDS)
        return Cost(processes.megabytes(terminal.pid, "VmHWM"), work.idle_wakes(terminal))
