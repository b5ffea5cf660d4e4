"""A program in a 45x24 pty, behind an emulator that answers the queries that Termux answers."""

import fcntl
import os
import re
import select
import struct
import termios
import threading
import time
from collections.abc import Callable
from pathlib import Path

import pyte

import processes

COLUMNS, ROWS = 45, 24
DEADLINE_SECONDS = 120
# Queries, and the newer sequences that pyte would print as text.
SPECIAL = re.compile(
    rb"(\x1b\[[<=>][\d;]*[a-z]|\x1b\[\?[\d;]*(?:[mnu]|\$p)|\x1b\[(?:0?c|6n)|\x1b[]P_].*?(?:\x07|\x1b\\))"
)


class BenchError(Exception):
    """An agent did not do the work, so there is no figure."""


class Screen(pyte.Screen):
    """Termux has these two sequences, and crush scrolls with them."""

    def scroll_up(self, count: int = 1) -> None:
        self.repeat_at_row(self.margins.bottom if self.margins else ROWS - 1, self.index, count)

    def scroll_down(self, count: int = 1) -> None:
        self.repeat_at_row(self.margins.top if self.margins else 0, self.reverse_index, count)

    def repeat_at_row(self, row: int, move: Callable[[], None], count: int) -> None:
        before, self.cursor.y = self.cursor.y, row
        for _ in range(max(count, 1)):
            move()
        self.cursor.y = before


class Parser(pyte.ByteStream):
    csi = pyte.ByteStream.csi | {"S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | {"scroll_up", "scroll_down"}


class Terminal:
    def __init__(self, argv: list[str], environment: dict[str, str], folder: Path) -> None:
        self.screen = Screen(COLUMNS, ROWS)
        self.parser = Parser(self.screen)
        self.received = 0
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        name = os.ttyname(slave)
        os.chdir(folder)
        # Unlike a fork, this costs the same however large Python has grown.
        streams = [(os.POSIX_SPAWN_OPEN, stream, name, os.O_RDWR, 0) for stream in range(3)]
        self.started = self.read_at = time.monotonic()
        self.pid = os.posix_spawnp(argv[0], argv, environment, file_actions=streams, setsid=True)
        os.close(slave)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        processes.kill(self.pid)
        os.waitpid(self.pid, 0)
        os.close(self.master)

    def send(self, keys: str) -> float:
        now = time.monotonic()
        os.write(self.master, keys.encode())
        return now

    def paste(self, text: str) -> None:
        """With no brackets, and from a thread, so that the screen is read meanwhile."""
        threading.Thread(target=self.send, args=[text], daemon=True).start()

    def answer(self, query: bytes) -> None:
        cursor = self.screen.cursor
        answers = {
            b"\x1b[6n": f"\x1b[{cursor.y + 1};{cursor.x + 1}R",
            b"\x1b[c": "\x1b[?64;1;2;6;9;15;18;21;22c",
            b"\x1b[0c": "\x1b[?64;1;2;6;9;15;18;21;22c",
            b"\x1b[>c": "\x1b[>41;320;0c",
            b"\x1b]10;?": "\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
            b"\x1b]11;?": "\x1b]11;rgb:0000/0000/0000\x1b\\",
        }
        self.send("".join(answer for start, answer in answers.items() if query.startswith(start)))

    def pump(self, seconds: float) -> None:
        if not select.select([self.master], [], [], max(0, seconds))[0]:
            return
        try:
            output = os.read(self.master, 1 << 16)
        except OSError:
            raise BenchError(f"it exited:\n{self.text()}") from None
        # Taken before the emulator's own slow work.
        self.read_at = time.monotonic()
        self.received += len(output)
        for index, part in enumerate(SPECIAL.split(output)):
            if index % 2:
                self.answer(part)
            else:
                self.parser.feed(part)

    def rows(self) -> list[str]:
        buffer = self.screen.buffer
        return ["".join(buffer[y][x].data for x in range(COLUMNS)) for y in range(ROWS)]

    def text(self) -> str:
        return "\n".join(self.rows())

    def rest(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.pump(end - time.monotonic())

    def until(self, what: str, holds: Callable[[], bool]) -> float:
        """When the output arrived that made it hold."""
        end = time.monotonic() + DEADLINE_SECONDS
        while not holds():
            if time.monotonic() > end:
                raise BenchError(f"never saw {what}:\n{self.text()}")
            self.pump(0.05)
        return self.read_at

    def see(self, wanted: str) -> float:
        return self.until(repr(wanted), lambda: wanted in self.text())

    def ms_to(self, keys: str, wanted: str) -> float:
        if wanted in self.text():
            raise BenchError(f"{wanted!r} was there before:\n{self.text()}")
        sent = self.send(keys)
        return (self.see(wanted) - sent) * 1000

    def say(self, line: str) -> None:
        """With a pause, so that no agent takes Enter for a part of a paste."""
        self.send(line)
        self.see(line)
        self.rest(0.3)
        self.send("\r")

    def tap_on(self, label: str) -> str:
        self.see(label)
        y, row = [(y, row) for y, row in enumerate(self.rows()) if label in row][-1]
        place = f"\x1b[<0;{row.index(label) + 1};{y + 1}"
        return f"{place}M{place}m"
