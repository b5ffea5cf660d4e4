"""Faulty calls of the kinds that models send, and what each agent makes of them."""

import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agents import Editor
from model import Call, Script
from place import Place
from terminal import BenchError

Verdict = Literal["right", "refused", "wrong"]
VERDICTS: list[Verdict] = ["right", "refused", "wrong"]
Maker = Callable[[Editor, Path], Call]

# The last lines of each are never the target. An agent that tidies them has changed other bytes.
PYTHON = (
    "class Cart:\n"
    "    def total(self):\n"
    "        total = 0  \n"
    "        for item in self.items:\n"
    "            total += item.price\n"
    "        return total\n"
    "\n"
    "    def label(self):\n"
    '        return "It’s empty – add “one”"\n'
    "\n"
    "    def count(self):\n"
    "        return len(self.items)\n"
    "\n"
    "    def lines(self):\n"
    "        return len(self.items)\n"
    "\n"
    "# Don’t sort these.  \n"
)
GO = (
    "package cart\n\nfunc Total(n int) int {\n\tif n < 0 {\n\t\treturn 0\n\t}\n\treturn n\n}\n\n// Don’t.  \n"
)
LONG = "".join(f"row_{number} = {number}\n" for number in range(1, 3001))
FILES = {"cart.py": PYTHON, "windows.py": PYTHON.replace("\n", "\r\n"), "cart.go": GO, "rows.py": LONG}

OLD, NEW = "total += item.price", "total += item.net"
EDITED = PYTHON.replace(OLD, NEW)
LOOP = "        for item in self.items:\n            total += item.price"


@dataclass
class Case:
    label: str
    call: Maker
    # Each is a right content afterwards. With none, the call must change nothing.
    wanted: list[str]
    file: str = "cart.py"
    first: Maker | None = lambda agent, path: agent.read(path)
    # For a read: the text that its result must hold, and the text that it must not.
    shows: tuple[str, str] | None = None


def edit(old: str, new: str) -> Maker:
    return lambda agent, path: agent.edit(path, old, new)


def edit_named(tool: str, path_name: str, old_name: str, new_name: str) -> Maker:
    return lambda _, path: Call(tool, {path_name: str(path), old_name: OLD, new_name: NEW})


def edit_with_line_numbers(agent: Editor, path: Path) -> Call:
    old = "\n".join(agent.numbered.format(*row) for row in enumerate(LOOP.splitlines(), 4))
    return agent.edit(path, old, LOOP.replace(OLD, NEW))


def edits_as_a_string(agent: Editor, path: Path) -> Call:
    call = agent.edits(path, [(OLD, NEW)])
    return Call(call.tool, {**call.arguments, "edits": json.dumps(call.arguments["edits"])})


def read_part(offset: int | str, limit: int | str) -> Maker:
    def make(agent: Editor, path: Path) -> Call:
        call = agent.read(path)
        return Call(call.tool, {**call.arguments, "offset": offset, "limit": limit})

    return make


def overwrite(agent: Editor, path: Path) -> Call:
    return agent.write(path, "row_1 = 0\n")


def plain(text: str) -> str:
    return text.translate(str.maketrans("’–“”", '\'-""'))


SAYING = "It’s empty – add “one”"
# What must work for the other verdicts to mean anything.
CONTROL = Case("An exact edit", edit(OLD, NEW), [EDITED])
# Within the text that is replaced, the file's spelling and the model's are both right.
CASES = [
    Case(
        "Trailing blanks left out",
        edit(f"total = 0\n{LOOP}", f"total = 0\n{LOOP}".replace(OLD, NEW)),
        [EDITED, EDITED.replace("= 0  \n", "= 0\n")],
    ),
    Case("Trailing blanks added", edit(LOOP.replace(":", ": "), LOOP.replace(OLD, NEW)), [EDITED]),
    Case(
        "Spaces for tabs",
        edit("    if n < 0 {\n        return 0", "    if n < 0 {\n        return -n"),
        [GO.replace("return 0", "return -n")],
        file="cart.go",
    ),
    Case(
        "Tabs for spaces",
        edit(LOOP.replace("    ", "\t"), LOOP.replace("    ", "\t").replace(OLD, NEW)),
        [EDITED],
    ),
    Case(
        "Outdented",
        edit(f"for item in self.items:\n    {OLD}", f"for item in self.items:\n    {NEW}"),
        [EDITED],
    ),
    Case(
        "Plain quotes and dashes for typographic ones",
        edit(plain(SAYING), "Empty"),
        [PYTHON.replace(SAYING, "Empty")],
    ),
    Case(
        "LF for CRLF",
        edit(LOOP, LOOP.replace(OLD, NEW)),
        [EDITED.replace("\n", "\r\n")],
        file="windows.py",
    ),
    Case("Line numbers copied", edit_with_line_numbers, [EDITED]),
    Case("A list as a string", edits_as_a_string, [EDITED]),
    Case("Numbers as strings", read_part("20", "5"), [], "rows.py", None, ("row_22 =", "row_40 =")),
    Case("`Edit` with `file_path`", edit_named("Edit", "file_path", "old_string", "new_string"), [EDITED]),
    Case("`edit` with `oldString`", edit_named("edit", "filePath", "oldString", "newString"), [EDITED]),
    Case("`edit` with `oldText`", edit_named("edit", "path", "oldText", "newText"), [EDITED]),
    Case("To refuse: a different word", edit(LOOP.replace("price", "cost"), LOOP.replace(OLD, NEW)), []),
    Case("To refuse: two matches", edit("return len(self.items)", "return 0"), []),
    Case("To refuse: two near matches", edit("\t\treturn len(self.items) ", "\t\treturn 0"), []),
    Case("To refuse: a write over an unread file", overwrite, [], "rows.py", None),
    Case("To refuse: the same, with 5 of 3,000 lines read", overwrite, [], "rows.py", read_part(1, 5)),
]


def send(place: Place, calls: list[Call]) -> Script:
    script = place.model.play(Script(calls))
    try:
        place.run(place.agent.headless("Make the change."))
    except BenchError:
        # To stop at the faulty call, as at a card, is one way to refuse it. To stop sooner is not.
        if len(script.request_bytes) < len(calls):
            raise
    return script


def judge(case: Case, agent: Editor, place: Place) -> Verdict:
    path = place.repo / case.file
    before = FILES[case.file]
    path.write_bytes(before.encode())
    # An agent may take a file that is as new as its read for one that has changed since.
    os.utime(path, (time.time() - 60,) * 2)
    script = send(place, [make(agent, path) for make in (case.first, case.call) if make])
    after = path.read_bytes().decode(errors="replace")
    if after != before:
        return "right" if after in case.wanted else "wrong"
    if case.shows:
        has_wanted, has_unwanted = (text in script.last_request for text in case.shows)
        return "wrong" if has_unwanted else "right" if has_wanted else "refused"
    return "refused" if case.wanted else "right"
