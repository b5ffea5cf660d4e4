"""What a long session uploads, with the data saver and without."""

from collections.abc import Callable

from agents import put
from model import Call, Script
from place import TASK, Place

STEPS = 200
HEADINGS = ["200 steps", "Saver off, MB", "Saver on, MB", "Summaries", "Ratio", "Target", "Met"]
TARGET = 1 / 3


def source(number: int) -> str:
    """About 1.7 KB."""
    return "".join(f"fn part{number}_{line}() -> u32 {{ {line} + {number} }}\n" for line in range(48))


def reads(place: Place) -> list[Call]:
    for number in range(STEPS):
        put(place.repo / f"old/{number}.rs", source(number))
    return [Call("read", {"path": f"old/{number}.rs"}) for number in range(STEPS)]


def writes() -> list[Call]:
    return [Call("write", {"path": f"new/{number}.rs", "content": source(number)}) for number in range(STEPS)]


THOUGHT = "A line of the model's thinking about it.\n" * 25
SUMMARY = "A line of a summary of the work so far.\n" * 75
SESSIONS: dict[str, Callable[[Place], Script]] = {
    "Reading files": lambda place: Script(reads(place), errand_answer=SUMMARY),
    "The same, thinking": lambda place: Script(reads(place), errand_answer=SUMMARY, thought=THOUGHT),
    "Writing files": lambda place: Script(writes(), errand_answer=SUMMARY),
}


def upload(place: Place, script: Script, saver: str) -> Script:
    config = place.home / ".config/thumb/config.toml"
    put(config, f'{config.read_text()}network.saver = "{saver}"\n')
    place.model.play(script)
    place.run(place.agent.headless(TASK))
    return script


def row(name: str, new_place: Callable[[], Place]) -> list[str]:
    scripts = []
    for saver in ("off", "on"):
        place = new_place()
        scripts.append(upload(place, SESSIONS[name](place), saver))
    off, on = (sum(script.request_bytes + script.errand_bytes) / 1e6 for script in scripts)
    summaries = str(len(scripts[1].errand_bytes))
    met = "yes" if on / off <= TARGET else "**no**"
    return [name, f"{off:.1f}", f"{on:.1f}", summaries, f"{on / off:.2f}", f"{TARGET:.2f}", met]
