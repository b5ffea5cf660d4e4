"""A scripted model on loopback, in Anthropic's wire format and in OpenAI's Responses format."""

import itertools
import json
import select
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
IDS = itertools.count()


@dataclass
class Call:
    tool: str
    arguments: Json


@dataclass
class Script:
    """Makes the calls one by one, then streams the answer. It also notes what it saw."""

    calls: list[Call] = field(default_factory=list)
    answer: str = "Finished."
    piece_bytes: int = 20
    pause_seconds: float = 0.01
    # In Anthropic's format, how many of the calls each reply makes.
    calls_at_once: int = 1
    # Before each call, in Anthropic's format.
    thought: str = ""
    errand_answer: str = "Finished."
    errand_bytes: list[int] = field(default_factory=list)
    request_bytes: list[int] = field(default_factory=list)
    last_request: str = ""
    began: threading.Event = field(default_factory=threading.Event)
    dropped_at: float | None = None
    ended_at: list[float] = field(default_factory=list)

    def pieces(self) -> list[str]:
        return [
            self.answer[at : at + self.piece_bytes] for at in range(0, len(self.answer), self.piece_bytes)
        ]


def messages_events(script: Script, calls: list[Call], model: str) -> Iterator[Json]:
    usage = {"input_tokens": 1000, "output_tokens": 10}
    message = {"id": f"msg_{next(IDS)}", "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    blocks: list[tuple[Json, list[Json]]] = []
    for call in calls:
        block: Json = {"type": "tool_use", "id": f"toolu_{next(IDS)}", "name": call.tool, "input": {}}
        blocks.append((block, [{"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}]))
    if not calls:
        deltas = [{"type": "text_delta", "text": piece} for piece in script.pieces()]
        blocks.append(({"type": "text", "text": ""}, deltas))
    if calls and script.thought:
        blocks.insert(0, ({"type": "thinking", "thinking": script.thought, "signature": "signed"}, []))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if calls else "end_turn"},
        "usage": usage,
    }
    yield {"type": "message_stop"}


def responses_events(script: Script, call: Call | None) -> Iterator[Json]:
    name = f"r{next(IDS)}"
    yield {"type": "response.created", "response": {"id": name}}
    item: Json = {"type": "message", "role": "assistant", "id": f"msg_{name}", "content": []}
    if call:
        arguments = json.dumps(call.arguments)
        item = {"type": "function_call", "call_id": name, "name": call.tool, "arguments": arguments}
    else:
        yield {"type": "response.output_item.added", "item": item}
        for piece in script.pieces():
            yield {"type": "response.output_text.delta", "delta": piece}
        item = {**item, "content": [{"type": "output_text", "text": script.answer}]}
    yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1010}
    yield {"type": "response.completed", "response": {"id": name, "usage": usage}}


class Handler(BaseHTTPRequestHandler):
    server: "Model"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        route = self.path.split("?")[0].rsplit("/", 1)[-1]
        if route not in ("messages", "responses"):
            self.send_error(404)
            return
        request = json.loads(body)
        # A request with no tools is an errand, such as naming the session.
        script = self.server.script
        if not request.get("tools"):
            script.errand_bytes.append(len(body))
            script = Script(answer=script.errand_answer, piece_bytes=1000)
        calls = script.calls[len(script.request_bytes) * script.calls_at_once :][: script.calls_at_once]
        script.request_bytes.append(len(body))
        script.last_request = body.decode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        if route == "messages":
            self.stream(script, messages_events(script, calls, request["model"]))
        else:
            self.stream(script, responses_events(script, next(iter(calls), None)))

    def stream(self, script: Script, events: Iterator[Json]) -> None:
        due = time.monotonic()
        script.began.set()
        try:
            for event in events:
                if event["type"] in ("content_block_delta", "response.output_text.delta"):
                    # The client sends nothing more, so a readable socket is a closed one.
                    if select.select([self.connection], [], [], max(0, due - time.monotonic()))[0]:
                        raise ConnectionError
                    due += script.pause_seconds
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
            script.ended_at.append(time.monotonic())
        except ConnectionError:
            script.dropped_at = time.monotonic()


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = Script()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, script: Script) -> Script:
        self.script = script
        return script
