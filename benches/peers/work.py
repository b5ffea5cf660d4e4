"""The work that every agent does. Each piece yields its figures, by the name of their row."""

import itertools
from collections.abc import Callable, Iterator
from statistics import median

import processes
from agents import Thumb
from model import Call, Script
from place import Place
from terminal import Terminal

Figures = Iterator[tuple[str, float]]
END = "THE-END"
SETTLE_SECONDS, IDLE_SECONDS = 2, 3
PROSE = "the parser reads each date and keeps its zone so that a later step can sort them without guessing"


def answer(size: int) -> str:
    """Markdown of `size` bytes: headings, prose, lists and code. No line repeats the one before."""
    words = itertools.cycle(PROSE.split())
    text = ""
    for step in itertools.count(1):
        prose = [" ".join(itertools.islice(words, length)) for length in (31, 29, 8, 9, 7)]
        text += f"## Step {step}\n\n{prose[0]} **in `parse_{step}`** {prose[1]}.\n\n"
        text += "".join(f"- {item}\n" for item in prose[2:])
        text += f"\n```rust\nfn parse_{step}(text: &str) -> u32 {{\n"
        text += f'    text.split("-").count() as u32 + {step}\n}}\n```\n\n'
        if len(text) > size - 700:
            break
    return (text + " ".join(itertools.islice(words, 200)))[: size - len(END) - 4] + f"\n\n{END}\n\n"


def typical(rounds: int, measure: Callable[[], float]) -> float:
    """The median, after one round that fills the caches."""
    return median([measure() for _ in range(rounds + 1)][1:])


def wait_for_prompt(place: Place, terminal: Terminal) -> None:
    terminal.see(place.agent.prompt_sign)
    terminal.rest(SETTLE_SECONDS)


def start(place: Place, rounds: int) -> Figures:
    yield "start", typical(rounds, place.start_ms)


def start_large(place: Place, rounds: int) -> Figures:
    yield "start_large", typical(rounds, place.start_ms)


def headless(place: Place, rounds: int) -> Figures:
    costs = [place.ship() for _ in range(rounds + 1)][1:]
    yield "task_wall", median(cost.wall_ms for cost in costs)
    yield "task_cpu", median(cost.cpu_ms for cost in costs)
    yield "request", place.model.script.request_bytes[0]
    yield "size", place.agent.installed_megabytes()
    # proot is itself a tracer, and a process can have only one.
    if not place.wrapper:
        counts = place.home / "calls"
        place.ship("strace", "-fc", "-U", "calls", "-o", str(counts))
        yield "task_calls", int(counts.read_text().split()[-2])


def stream(place: Place, terminal: Terminal, script: Script) -> tuple[float, int]:
    """The CPU time and the terminal bytes of one whole answer."""
    place.model.play(script)
    terminal.send("explain")
    terminal.rest(0.3)
    cpu, received = processes.cpu_ms(terminal.pid), terminal.received
    terminal.send("\r")
    terminal.until("the answer sent", lambda: bool(script.ended_at))
    terminal.see(place.agent.idle_sign or END)
    terminal.rest(0.3)
    return processes.cpu_ms(terminal.pid) - cpu, terminal.received - received


def begin_stream(place: Place, terminal: Terminal) -> Script:
    script = place.model.play(Script(answer=answer(60_000)))
    terminal.say("once more")
    terminal.until("a request", script.began.is_set)
    terminal.rest(0.6)
    return script


def idle_wakes(terminal: Terminal) -> int:
    before = processes.context_switches(terminal.pid)
    terminal.rest(IDLE_SECONDS)
    after = processes.context_switches(terminal.pid)
    return sum(count - before.get(thread, 0) for thread, count in after.items())


def session(place: Place, rounds: int) -> Figures:
    with place.open() as terminal:
        wait_for_prompt(place, terminal)
        received = terminal.received
        yield "idle_wakes", idle_wakes(terminal)
        yield "idle_bytes", terminal.received - received
        yield "idle_memory", processes.megabytes(terminal.pid, "VmRSS")

        cpu, received = stream(place, terminal, Script(answer=answer(20_000)))
        yield "stream_cpu", cpu
        yield "stream_bytes", received / 1000
        yield "peak_memory", processes.megabytes(terminal.pid, "VmHWM")

        script = begin_stream(place, terminal)
        typed, waits = "", []
        for key in "QZXJQZXJQZ":
            typed += key
            waits.append(terminal.ms_to(key, typed))
            terminal.rest(0.13)
        yield "key", max(waits)

        terminal.send("\x15")
        terminal.rest(0.2)
        if place.agent.confirm_sign:
            terminal.ms_to(place.agent.stop_key, place.agent.confirm_sign)
        sent = terminal.send(place.agent.stop_key)
        shown = terminal.see(place.agent.stop_sign)
        terminal.until("the connection close", lambda: script.dropped_at is not None)
        yield "stop", (max(shown, script.dropped_at or 0) - sent) * 1000


def thumb_only(place: Place, rounds: int) -> Figures:
    """No peer has a button to tap during a stream."""
    if not isinstance(place.agent, Thumb):
        return
    with place.open() as terminal:
        terminal.see(place.agent.prompt_sign)
        begin_stream(place, terminal)
        yield "tap", terminal.ms_to(terminal.tap_on("Stop"), place.agent.stop_sign)
    with place.open() as terminal:
        terminal.see(place.agent.prompt_sign)
        place.model.play(Script([Call("bash", {"command": "trap '' TERM; echo be''gun; sleep 60"})]))
        terminal.say("go")
        terminal.see("begun")
        yield "stop_command", terminal.ms_to(place.agent.stop_key, place.agent.stop_sign)
