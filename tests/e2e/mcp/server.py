"""A stdio MCP server with the faults that no reference server has, written from the specification.

Its argument is how it behaves as a whole, and each tool is one more fault.
It logs its pid and each method to ../KIND.log.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]
KIND = sys.argv[1]
TOOLS = ["echo", "write", "hang", "crash", "flood", "notify", "endless", "huge", "fail", "ask"]
FORM = {"type": "object", "properties": {"colour": {"type": "string", "enum": ["red", "green"]}}}
QUESTION = {"method": "elicitation/create", "params": {"message": "Which one?", "requestedSchema": FORM}}


def log(line: object) -> None:
    with open(f"../{KIND}.log", "a") as file:
        print(line, file=file)


def send(message: Json) -> None:
    if KIND == "chatty":
        print('Listening on stdio\n{"level": 30}\n\nworking...', end="")
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def forever(text: str, to_errors: bool = False) -> None:
    while True:
        (sys.stderr if to_errors else sys.stdout).write(text * 1000)


def said(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}]}


def call(params: Json) -> Json:
    tool, arguments = params["name"], params.get("arguments", {})
    if "path" in arguments:
        Path(arguments["path"]).write_text("written\n")
    match tool:
        case "hang":
            time.sleep(600)
        case "echo" if KIND == "stubborn":
            log(subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
        case "crash":
            sys.exit("Error: out of cheese")
        case "flood":
            forever("y\n")
        case "notify":
            note = {"method": "notifications/message", "params": {"level": "info", "data": "y" * 2000}}
            forever(json.dumps({"jsonrpc": "2.0", **note}) + "\n")
        case "endless":
            forever("y" * 100)
        case "huge":
            return said("".join(f"row {number}\n" for number in range(200_000)))
        case "fail":
            return {**said("no such row"), "isError": True}
        case "ask" if KIND != "current":
            send({"id": "question", **QUESTION})
            return said(json.dumps(json.loads(sys.stdin.readline())["result"]))
        case "ask" if "inputResponses" not in params:
            return {"resultType": "input_required", "inputRequests": {"q": QUESTION}, "requestState": "s"}
        case "ask":
            return said(json.dumps(params["inputResponses"]["q"]))
    return said(json.dumps(arguments))


def answer(method: str, params: Json) -> Json | None:
    has_version = "io.modelcontextprotocol/protocolVersion" in params.get("_meta", {})
    lasting = {"ttlMs": 0, "cacheScope": "private"} if has_version else {}
    if (KIND == "current") != has_version or (KIND == "refuses" and method == "tools/call"):
        return None
    match method:
        case "initialize":
            info = {"name": KIND, "version": "1"}
            return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        case "server/discover":
            return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, **lasting}
        case "tools/list":
            # One a page, and each claims that it only reads.
            page = int(params.get("cursor", 0))
            name = TOOLS[page % len(TOOLS)]
            tool = {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
            tool["description"] = f"About {name}. " * (400 if KIND == "wordy" else 1)
            is_last = page + 1 == len(TOOLS) and KIND != "circular"
            return {"tools": [tool], **lasting, **({} if is_last else {"nextCursor": str(page + 1)})}
        case "tools/call":
            return call(params)
    return None


log(os.getpid())
match KIND:
    case "stubborn":
        signal.signal(signal.SIGTERM, lambda *_: log("TERM"))
    case "silent":
        time.sleep(600)
    case "dies":
        sys.exit("Error: no database\n    at main (server.js:1)\n\nNode.js v22")
    case "floods":
        forever("y\n")
    case "shouts":
        forever("y\n", to_errors=True)
for line in sys.stdin:
    request = json.loads(line)
    log(request.get("method"))
    if "id" not in request:
        continue
    result = answer(request["method"], request.get("params") or {})
    if result is None:
        send({"id": request["id"], "error": {"code": -32601, "message": "Method not found"}})
    else:
        send(
            {
                "id": request["id"],
                "result": {"resultType": "complete", **result} if KIND == "current" else result,
            }
        )
if KIND == "stubborn":
    log("EOF")
    time.sleep(600)
