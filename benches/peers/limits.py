"""What it costs thumb to refuse input that is past a limit."""

import time
from collections.abc import Callable

import processes
from model import Call, Script
from place import Place
from terminal import Terminal


def reply(place: Place, terminal: Terminal) -> str:
    place.model.play(Script(answer="word " * 10_000_000, piece_bytes=10_000, pause_seconds=0))
    terminal.say("go")
    return "4 MB"


def paste(place: Place, terminal: Terminal) -> str:
    terminal.paste("word " * 400_000)
    return "1 MB"


def nesting(place: Place, terminal: Terminal) -> str:
    place.model.play(Script([Call("bash", {"command": "$(" * 20_000 + "true" + ")" * 20_000})]))
    terminal.say("go")
    return "… failed"


# Each sends its input, and returns a part of the refusal.
CASES: dict[str, Callable[[Place, Terminal], str]] = {
    "A 50 MB reply": reply,
    "A 2 MB unbracketed paste": paste,
    "20,000 nested `$(`": nesting,
}


def measure(place: Place, name: str) -> tuple[float, float]:
    """The milliseconds until the refusal shows, and the peak of memory in MB."""
    with place.open() as terminal:
        terminal.see(place.agent.prompt_sign)
        terminal.rest(0.2)
        refusal = CASES[name](place, terminal)
        sent = time.monotonic()
        waited = terminal.see(refusal) - sent
        terminal.rest(1)
        return waited * 1000, processes.megabytes(terminal.pid, "VmHWM")
