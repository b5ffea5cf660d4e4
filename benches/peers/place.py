"""A repo with a remote, and an agent with a scratch home and an empty environment in it."""

import os
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import processes
from agents import FILE, Agent, put
from model import Model, Script
from terminal import BenchError, Terminal

TASK = "Edit the notes, commit and push."
TASK_DEADLINE_SECONDS = 90
GIT_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}


def git(repo: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", repo, *arguments], env=GIT_ENVIRONMENT, text=True)


def make_repo(scratch: Path, files: int) -> Path:
    repo = Path(tempfile.mkdtemp(dir=scratch)) / "repo"
    put(repo / FILE, "version 0\n")
    long_ago = time.time() - 60
    for number in range(files - 1):
        path = repo / f"src/part{number // 100}/file{number}.rs"
        put(path, f"fn f{number % 100}() {{}}\n")
        # git reads a file again if it is as new as the index.
        os.utime(path, (long_ago, long_ago))
    git(repo, "init", "-qb", "main")
    git(repo, "config", "user.name", "Bench")
    git(repo, "config", "user.email", "bench@example.com")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Start")
    git(repo, "clone", "-q", "--bare", ".", "../remote.git")
    git(repo, "remote", "add", "origin", str(repo.parent / "remote.git"))
    git(repo, "push", "-qu", "origin", "main")
    return repo


@dataclass
class Cost:
    wall_ms: float
    cpu_ms: float


class Place:
    def __init__(self, agent: Agent, model: Model, repo: Path, wrapper: list[str]) -> None:
        self.agent, self.model, self.repo, self.wrapper = agent, model, repo, wrapper
        self.home = Path(tempfile.mkdtemp(dir=repo.parent))
        (self.home / "tmp").mkdir()
        self.environment = {
            **GIT_ENVIRONMENT,
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "LANG": "C.UTF-8",
            **agent.set_up(self.home, repo, model.url),
        }

    def unlock(self) -> None:
        """An agent's git may have been killed with it."""
        (self.repo / ".git/index.lock").unlink(missing_ok=True)

    def open(self, *flags: str) -> Terminal:
        self.unlock()
        return Terminal([*self.wrapper, *self.agent.interactive(), *flags], self.environment, self.repo)

    def start_ms(self, *flags: str) -> float:
        """Until a word shows that was typed as soon as there was a prompt."""
        with self.open(*flags) as terminal:
            # A new word each time, since an agent may bring back the last draft.
            word = f"Q{time.monotonic_ns() // 1000 % 1000:03}"
            terminal.see(self.agent.prompt_sign)
            terminal.send(word)
            waited = terminal.see(word) - terminal.started
            terminal.send("\x15")
            terminal.rest(0.05)
            return waited * 1000

    def run(self, argv: list[str]) -> Cost:
        with tempfile.TemporaryFile("w+") as output:
            started = time.monotonic()
            child = subprocess.Popen(
                [*self.wrapper, *argv],
                env=self.environment,
                cwd=self.repo,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            deadline = threading.Timer(TASK_DEADLINE_SECONDS, processes.kill, [child.pid])
            deadline.start()
            _, child.returncode, usage = os.wait4(child.pid, 0)
            cost = Cost((time.monotonic() - started) * 1000, (usage.ru_utime + usage.ru_stime) * 1000)
            deadline.cancel()
            if child.returncode:
                output.seek(0)
                raise BenchError(f"it ended with status {child.returncode}:\n{output.read()[-2000:]}")
            return cost

    def ship(self, *tracer: str) -> Cost:
        """The headless task, which counts only if the edit reaches the remote."""
        self.unlock()
        git(self.repo, "reset", "-q", "--hard", "origin/main")
        old = (self.repo / FILE).read_text().strip()
        new = f"version {int(old.split()[1]) + 1}"
        self.model.play(Script(self.agent.calls(self.repo, old, new)))
        cost = self.run([*tracer, *self.agent.headless(TASK)])
        if git(self.repo.parent / "remote.git", "show", f"main:{FILE}").strip() != new:
            raise BenchError("the edit did not reach the remote")
        return cost
