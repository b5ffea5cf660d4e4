"""The client that the conformance suite starts: a user who types `thumb mcp`, and their browser."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request

THUMB = os.environ["THUMB"].split()
SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
# thumb never signs in unasked, so this is the user's patience.
MAX_SIGN_INS = 3


class User:
    def __init__(self) -> None:
        self.sign_ins = 0

    def thumb(self, *words: str) -> str:
        """Takes each question's default, and signs in when told to."""
        command = [*THUMB, "mcp", *words]
        ran = subprocess.run(command, input="\n" * 20, capture_output=True, text=True, check=False)
        print(words, ran.stdout, ran.stderr, file=sys.stderr)
        if "thumb mcp login" in ran.stderr and self.sign_ins < MAX_SIGN_INS:
            self.sign_in()
            return self.thumb(*words)
        ran.check_returncode()
        return ran.stdout

    def sign_in(self) -> None:
        self.sign_ins += 1
        command = [*THUMB, "mcp", "login", "suite"]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as login:
            for line in login.stderr or []:
                print(line, end="", file=sys.stderr)
                if line.startswith(("http://localhost:", "http://127.0.0.1:")):
                    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                    with contextlib.suppress(urllib.error.HTTPError):
                        browser.open(line.strip(), timeout=20).close()
        if login.returncode:
            raise subprocess.CalledProcessError(login.returncode, command)


def client_flags() -> list[str]:
    if SCENARIO == "auth/basic-cimd":
        return ["--client-id", "https://conformance-test.local/client-metadata.json"]
    if "client_secret" in CONTEXT:
        return ["--client-id", CONTEXT["client_id"], "--client-secret", CONTEXT["client_secret"]]
    return []


def use(url: str) -> None:
    user = User()
    user.thumb("add", "suite", "--url", url, *client_flags())
    offered = json.loads(user.thumb("show", "suite", "--json"))
    given = {call["name"]: call["arguments"] for call in CONTEXT.get("toolCalls", [])}
    given["add_numbers"] = {"a": 2, "b": 3}
    # That server has tools only to list them.
    for item in offered if SCENARIO != "json-schema-ref-no-deref" else []:
        if item["kind"] == "tool":
            user.thumb("call", "suite", item["id"], json.dumps(given.get(item["id"], {})))
        else:
            user.thumb("read" if item["kind"] == "resource" else "prompt", "suite", item["id"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.chdir(home)
        os.environ.update(HOME=home, XDG_CONFIG_HOME=f"{home}/config", XDG_DATA_HOME=f"{home}/data")
        use(sys.argv[1])
