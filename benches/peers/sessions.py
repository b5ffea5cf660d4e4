"""Has each agent write a session of two prompts, and prints the path of its file."""

import os
import subprocess
import sys
from pathlib import Path

from agents import FILE, Agent, ClaudeCode, Codex, Pi, put
from model import Model, Script


def record(agent: Agent, root: Path, pattern: str, model: Model) -> Path:
    home, repo = root / "home", root / "repo"
    put(repo / FILE, "old line\n")
    for name in ("AGENTS.md", "CLAUDE.md"):
        put(repo / name, "Their own rules.\n")
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], **agent.set_up(home, repo, model.url)}

    def run(command: list[str]) -> None:
        subprocess.run(
            command,
            cwd=repo,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            timeout=120,
            check=True,
        )

    run(["git", "init", "-q"])
    model.play(Script(calls=agent.calls(repo, "old line", "new line")[:3], answer="First answer."))
    run(agent.headless("first task"))
    model.play(Script(answer="Second answer."))
    if isinstance(agent, Codex):
        run([*agent.program, "exec", "resume", "--last", "second task"])
    else:
        run([*agent.headless("second task"), "--continue"])
    return next(home.glob(pattern))


def main() -> None:
    peers, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    model = Model()
    agents: list[tuple[Agent, str]] = [
        (Pi(peers), ".pi/agent/sessions/*/*.jsonl"),
        (Codex(peers), ".codex/sessions/**/*.jsonl"),
        (ClaudeCode(peers), ".claude/projects/*/*.jsonl"),
    ]
    for agent, pattern in agents:
        print(record(agent, folder / type(agent).__name__, pattern, model))


if __name__ == "__main__":
    main()
