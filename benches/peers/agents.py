"""How each agent is set up, started and scripted."""

import json
import os
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from model import Call

KEY = "sk-ant-made-up-for-the-benchmark-0123456789"
MODEL = "claude-haiku-4-5"
FILE = "notes.txt"
COMMIT, PUSH = "git commit -qam Edit", "git push -q"


def put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Agent(ABC):
    name: str
    # What shows that the prompt is there, the key that stops a run, and what shows that it has stopped.
    prompt_sign: str
    stop_key = "\x1b"
    stop_sign: str
    # What shows that it wants that key once more, if it does.
    confirm_sign: str | None = None
    # What shows that a run is over, if it may leave an answer's last lines below the screen.
    idle_sign: str | None = None

    def __init__(self, program: list[Path], installed: list[Path]) -> None:
        self.program = [str(part) for part in program]
        self.installed = installed

    def installed_megabytes(self) -> float:
        sizes = subprocess.check_output(["du", "-scb", *self.installed], text=True)
        return int(sizes.split()[-2]) / 1e6

    def drop_from_cache(self) -> None:
        """As after a restart. Pages that are cached from an install are mapped in larger pieces."""
        os.sync()
        for path in (path for top in self.installed for path in [top, *top.rglob("*")] if path.is_file()):
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def version(self, environment: dict[str, str]) -> str:
        words = subprocess.check_output([*self.program, "--version"], env=environment, text=True).split()
        return next(word for word in words if word[0].isdigit())

    def interactive(self) -> list[str]:
        return self.program

    @abstractmethod
    def set_up(self, home: Path, repo: Path, url: str) -> dict[str, str]:
        """Writes its settings, and returns its variables."""

    @abstractmethod
    def headless(self, task: str) -> list[str]: ...

    @abstractmethod
    def calls(self, repo: Path, old: str, new: str) -> list[Call]:
        """Read, edit, commit and push, each with the agent's own tool for it."""


class Editor(Agent):
    """An agent whose file tools can be sent faulty calls. Each call has its own tool's names."""

    # A line as its read tool shows it or, if that shows no numbers, as `cat -n` does.
    numbered = "{:6}\t{}"

    def read(self, path: Path) -> Call:
        return Call("read", {"path": str(path)})

    def write(self, path: Path, content: str) -> Call:
        return Call("write", {"path": str(path), "content": content})

    @abstractmethod
    def edit(self, path: Path, old: str, new: str) -> Call: ...

    @abstractmethod
    def edits(self, path: Path, changes: list[tuple[str, str]]) -> Call:
        """Several in one call, as a list named `edits`."""


class Thumb(Editor):
    name, prompt_sign, stop_key, stop_sign = "thumb", "›", "\x03", "Stopped."
    numbered = "{}\t{}"

    def __init__(self, binary: Path, released: Path | None = None) -> None:
        super().__init__([binary], [released or binary])

    def set_up(self, home: Path, repo: Path, url: str) -> dict[str, str]:
        put(home / ".config/thumb/config.toml", f'base_url = "{url}"\nmode = "auto"\n')
        return {"ANTHROPIC_API_KEY": KEY}

    def headless(self, task: str) -> list[str]:
        return [*self.program, "run", task]

    def calls(self, repo: Path, old: str, new: str) -> list[Call]:
        return [
            Call("read", {"path": FILE}),
            Call("edit", {"path": FILE, "old_string": old, "new_string": new}),
            Call("git", {"action": "commit", "message": "Edit"}),
            Call("git", {"action": "push"}),
        ]

    def edit(self, path: Path, old: str, new: str) -> Call:
        return Call("edit", {"path": str(path), "old_string": old, "new_string": new})

    def edits(self, path: Path, changes: list[tuple[str, str]]) -> Call:
        edits = [{"old_string": old, "new_string": new} for old, new in changes]
        return Call("edit", {"path": str(path), "edits": edits})


class Pi(Editor):
    name, prompt_sign, stop_sign = "pi", "────", "aborted"

    def __init__(self, peers: Path) -> None:
        node = peers / "node/bin/node"
        # Node counts, as its program and library, since pi cannot run without it.
        runtime = [node, *(peers / "node/lib").glob("*.so*")]
        super().__init__([node, (peers / "pi/node_modules/.bin/pi").resolve()], [peers / "pi", *runtime])

    def set_up(self, home: Path, repo: Path, url: str) -> dict[str, str]:
        put(home / ".pi/agent/models.json", json.dumps({"providers": {"anthropic": {"baseUrl": url}}}))
        return {"ANTHROPIC_API_KEY": KEY, "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def interactive(self) -> list[str]:
        return [*self.program, "--provider", "anthropic", "--model", MODEL]

    def headless(self, task: str) -> list[str]:
        return [*self.interactive(), "-p", task]

    def calls(self, repo: Path, old: str, new: str) -> list[Call]:
        return [
            Call("read", {"path": FILE}),
            Call("edit", {"path": FILE, "edits": [{"oldText": old, "newText": new}]}),
            Call("bash", {"command": COMMIT}),
            Call("bash", {"command": PUSH}),
        ]

    def edit(self, path: Path, old: str, new: str) -> Call:
        return self.edits(path, [(old, new)])

    def edits(self, path: Path, changes: list[tuple[str, str]]) -> Call:
        edits = [{"oldText": old, "newText": new} for old, new in changes]
        return Call("edit", {"path": str(path), "edits": edits})


class Codex(Agent):
    name, prompt_sign, stop_sign = "Codex", "›", "interrupted"

    def __init__(self, peers: Path) -> None:
        # The native program, without its Node launcher.
        binary = next(peers.glob(f"codex/node_modules/@openai/*/vendor/{os.uname().machine}-*/bin/codex"))
        super().__init__([binary], [peers / "codex"])

    def set_up(self, home: Path, repo: Path, url: str) -> dict[str, str]:
        settings = [
            'model_provider = "scripted"',
            # Its default model adds an idle animation and a JavaScript host for tools.
            'model = "scripted"',
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "features.daemon_auto_start = false",
            f'projects."{repo}".trust_level = "trusted"',
            "[model_providers.scripted]",
            'name = "scripted"',
            f'base_url = "{url}/v1"',
            'wire_api = "responses"',
            'env_key = "OPENAI_API_KEY"',
        ]
        put(home / ".codex/config.toml", "\n".join(settings))
        return {"OPENAI_API_KEY": KEY}

    def headless(self, task: str) -> list[str]:
        return [*self.program, "exec", "-s", "danger-full-access", task]

    def calls(self, repo: Path, old: str, new: str) -> list[Call]:
        patch = f"*** Begin Patch\n*** Update File: {FILE}\n@@\n-{old}\n+{new}\n*** End Patch"
        commands = [f"cat {FILE}", f"apply_patch <<'EOF'\n{patch}\nEOF", COMMIT, PUSH]
        return [Call("exec_command", {"cmd": command}) for command in commands]


class ClaudeCode(Agent):
    name, prompt_sign, stop_sign = "Claude Code", "❯", "Interrupted"

    def __init__(self, peers: Path) -> None:
        super().__init__([(peers / "claude/node_modules/.bin/claude").resolve()], [peers / "claude"])

    def set_up(self, home: Path, repo: Path, url: str) -> dict[str, str]:
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(repo): {"hasTrustDialogAccepted": True}},
        }
        put(home / ".claude.json", json.dumps(state))
        return {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def interactive(self) -> list[str]:
        return [*self.program, "--model", MODEL]

    def headless(self, task: str) -> list[str]:
        return [*self.interactive(), "-p", task, "--allowedTools", "Bash,Read,Edit"]

    def calls(self, repo: Path, old: str, new: str) -> list[Call]:
        return [
            Call("Read", {"file_path": str(repo / FILE)}),
            Call("Edit", {"file_path": str(repo / FILE), "old_string": old, "new_string": new}),
            Call("Bash", {"command": COMMIT}),
            Call("Bash", {"command": PUSH}),
        ]


class Crush(Editor):
    name, prompt_sign, confirm_sign = "crush", ":::", "again to cancel"
    # It says nothing once it has stopped, but its row of keys changes.
    stop_sign = idle_sign = "chat • / or"
    numbered = "{:6}|{}"

    def __init__(self, peers: Path) -> None:
        binary = peers / "crush/bin/crush"
        super().__init__([binary], [binary])

    def set_up(self, home: Path, repo: Path, url: str) -> dict[str, str]:
        model = {"id": MODEL, "name": MODEL, "context_window": 200_000, "default_max_tokens": 8000}
        provider = {"type": "anthropic", "base_url": url, "api_key": KEY, "models": [model]}
        choice = {"provider": "scripted", "model": MODEL}
        settings = {"providers": {"scripted": provider}, "models": {"large": choice, "small": choice}}
        put(home / ".config/crush/crush.json", json.dumps(settings))
        put(repo / ".crush/init", "")
        return {
            f"CRUSH_DISABLE_{name}": "1" for name in ["METRICS", "PROVIDER_AUTO_UPDATE", "DEFAULT_PROVIDERS"]
        }

    def headless(self, task: str) -> list[str]:
        return [*self.program, "run", "-q", task]

    def calls(self, repo: Path, old: str, new: str) -> list[Call]:
        commands = [Call("bash", {"command": command, "description": "git"}) for command in (COMMIT, PUSH)]
        return [self.read(repo / FILE), self.edit(repo / FILE, old, new), *commands]

    def read(self, path: Path) -> Call:
        return Call("view", {"file_path": str(path)})

    def write(self, path: Path, content: str) -> Call:
        return Call("write", {"file_path": str(path), "content": content})

    def edit(self, path: Path, old: str, new: str) -> Call:
        return Call("edit", {"file_path": str(path), "old_string": old, "new_string": new})

    def edits(self, path: Path, changes: list[tuple[str, str]]) -> Call:
        edits = [{"old_string": old, "new_string": new} for old, new in changes]
        return Call("multiedit", {"file_path": str(path), "edits": edits})
