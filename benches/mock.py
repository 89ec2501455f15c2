"""A scripted model server: Chat Completions, Responses and Messages, on loopback, stdlib only."""

from __future__ import annotations

import itertools
import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
MODEL = "race-model"


@dataclass(frozen=True)
class Call:
    name: str
    args: Json

    @property
    def arguments(self) -> str:
        return json.dumps(self.args)


@dataclass(frozen=True)
class Reply:
    """What the model says: text, then tool calls."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    rate: float = 0.0  # Tokens a second, one event each; 0 is unpaced.
    hang: bool = False  # After the text, keep the stream open and never finish it.
    input_tokens: int = 100  # Tiny by default, so that no agent decides from usage to compact.


@dataclass
class Request:
    """One request. Times are `time.monotonic()`."""

    path: str
    raw: bytes
    body: Json
    arrived: float  # Its first line was read.
    answered: float | None = None  # The last byte of the reply was written.

    @property
    def main(self) -> bool:
        """Part of the conversation, not a side job such as a title or a checkpoint's summary."""
        return bool(self.body.get("tools"))


Script = Callable[[Request], Reply]


def in_order(replies: Iterable[Reply]) -> Script:
    """Serve the replies one by one, then "Done." for ever."""
    queue = iter(replies)
    return lambda _request: next(queue, Reply("Done."))


def pieces(text: str) -> list[str]:
    """Split text into pseudo-tokens of four characters."""
    return re.findall(r".{1,4}", text, re.DOTALL)


class Mock:
    """The server. `script` answers main requests; side requests get a short fixed text."""

    def __init__(self, log: Path | None = None) -> None:
        self.script, self.log = in_order([]), log
        self.requests: list[Request] = []
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self._serials = itertools.count(1)
        handler = type("Handler", (_Handler,), {"mock": self})
        # With the usual backlog of five, a burst of connections would wait a second.
        server = type("Server", (ThreadingHTTPServer,), {"request_queue_size": 64})
        self._server = server(("127.0.0.1", 0), handler)
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"

    @property
    def main(self) -> list[Request]:
        return [request for request in self.requests if request.main]

    def __enter__(self) -> Mock:
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def accept(self, request: Request) -> tuple[int, Reply]:
        """Record a request; return its serial number and its reply."""
        with self._lock:
            self.requests.append(request)
            if self.log:
                entry = {key: getattr(request, key) for key in ("arrived", "path", "main", "body")}
                with self.log.open("a") as file:
                    print(json.dumps(entry), file=file)
            serial = next(self._serials)
        return serial, self.script(request) if request.main else Reply("Work on calc.py")

    def paced(self, reply: Reply) -> Iterator[str]:
        start = time.monotonic()
        for index, piece in enumerate(pieces(reply.text)):
            if reply.rate and (early := start + index / reply.rate - time.monotonic()) > 0:
                time.sleep(early)
            yield piece
        if reply.hang:
            self.closing.wait()
            raise ConnectionAbortedError


def _chat_calls(serial: int, reply: Reply) -> list[Json]:
    return [
        {
            "index": index,
            "id": f"call_{serial}_{index}",
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments},
        }
        for index, call in enumerate(reply.calls)
    ]


def chat_whole(serial: int, reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.calls:
        message["tool_calls"] = _chat_calls(serial, reply)
    finish = "tool_calls" if reply.calls else "stop"
    return {
        "id": f"chat_{serial}",
        "object": "chat.completion",
        "created": 1,
        "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": reply.input_tokens,
            "completion_tokens": 1,
            "total_tokens": reply.input_tokens + 1,
        },
    }


def chat_events(serial: int, reply: Reply, text: Iterator[str]) -> Iterator[str]:
    whole = chat_whole(serial, reply)
    head = {"id": whole["id"], "object": "chat.completion.chunk", "created": 1, "model": MODEL}

    def chunk(delta: Json, finish: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps(head | {'choices': [choice]})}\n\n"

    yield chunk({"role": "assistant", "content": ""})
    for piece in text:
        yield chunk({"content": piece})
    if reply.calls:
        yield chunk({"tool_calls": _chat_calls(serial, reply)})
    yield chunk({}, whole["choices"][0]["finish_reason"])
    yield f"data: {json.dumps(head | {'choices': [], 'usage': whole['usage']})}\n\n"
    yield "data: [DONE]\n\n"


def _event(name: str, **fields: Any) -> str:
    return f"event: {name}\ndata: {json.dumps({'type': name} | fields)}\n\n"


def responses_events(serial: int, reply: Reply, text: Iterator[str]) -> Iterator[str]:
    def event(kind: str, **fields: Any) -> str:
        return _event(f"response.{kind}", **fields)

    head = {"id": f"resp_{serial}", "object": "response", "created_at": 1, "model": MODEL}
    output: list[Json] = []
    yield event("created", response=head | {"status": "in_progress", "output": []})
    if reply.text:
        item: Json = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": []}
        part: Json = {"type": "output_text", "text": "", "annotations": []}
        at = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        yield event("output_item.added", output_index=0, item=item)
        yield event("content_part.added", part=part, **at)
        for piece in text:
            yield event("output_text.delta", delta=piece, **at)
        output.append(item | {"status": "completed", "content": [part | {"text": reply.text}]})
        yield event("output_item.done", output_index=0, item=output[-1])
    for index, call in enumerate(reply.calls, len(output)):
        key = f"{serial}_{index}"
        item = {"type": "function_call", "id": f"fc_{key}", "call_id": f"call_{key}"}
        item |= {"name": call.name, "arguments": ""}
        at = {"item_id": item["id"], "output_index": index}
        yield event("output_item.added", output_index=index, item=item)
        yield event("function_call_arguments.delta", delta=call.arguments, **at)
        output.append(item | {"status": "completed", "arguments": call.arguments})
        yield event("output_item.done", output_index=index, item=output[-1])
    read = reply.input_tokens
    usage = {"input_tokens": read, "output_tokens": 1, "total_tokens": read + 1}
    yield event(
        "completed", response=head | {"status": "completed", "output": output, "usage": usage}
    )


def messages_events(serial: int, reply: Reply, text: Iterator[str]) -> Iterator[str]:
    blocks: list[tuple[Json, Iterable[Json]]] = []  # Each with its deltas.
    if reply.text:
        words = ({"type": "text_delta", "text": piece} for piece in text)
        blocks.append(({"type": "text", "text": ""}, words))
    for index, call in enumerate(reply.calls):
        use = {"type": "tool_use", "id": f"call_{serial}_{index}", "name": call.name, "input": {}}
        blocks.append((use, [{"type": "input_json_delta", "partial_json": call.arguments}]))
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 1}
    head = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": MODEL}
    stop = {"stop_reason": None, "stop_sequence": None}
    yield _event("message_start", message=head | stop | {"content": [], "usage": usage})
    for index, (block, deltas) in enumerate(blocks):
        yield _event("content_block_start", index=index, content_block=block)
        for delta in deltas:
            yield _event("content_block_delta", index=index, delta=delta)
        yield _event("content_block_stop", index=index)
    reason = "tool_use" if reply.calls else "end_turn"
    yield _event("message_delta", delta=stop | {"stop_reason": reason}, usage=usage)
    yield _event("message_stop")


PROTOCOLS = {
    "/chat/completions": chat_events,
    "/responses": responses_events,
    "/messages": messages_events,
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    mock: Mock

    def log_message(self, *_: Any) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # Agents are killed on purpose.
            super().handle()

    def parse_request(self) -> bool:
        self.arrived = time.monotonic()
        return super().parse_request()

    def do_GET(self) -> None:
        if self.path.partition("?")[0].endswith("/models"):
            self._json(200, {"object": "list", "data": [{"id": MODEL, "object": "model"}]})
        else:
            self._error(404, "no such path")

    def do_POST(self) -> None:
        raw = self._body()
        path = self.path.partition("?")[0]
        if path.endswith("/messages/count_tokens"):
            return self._json(200, {"input_tokens": Reply().input_tokens})
        events = next((events for end, events in PROTOCOLS.items() if path.endswith(end)), None)
        if events is None:
            return self._error(404, "no such path")
        try:
            body = json.loads(raw)
        except ValueError:
            return self._error(400, "the body is not JSON")
        request = Request(self.path, raw, body, self.arrived)
        serial, reply = self.mock.accept(request)
        if body.get("stream"):
            self._stream(events(serial, reply, self.mock.paced(reply)))
        elif events is not chat_events:
            self._error(400, "this server only streams this API")
        else:
            self._json(200, chat_whole(serial, reply))
        request.answered = time.monotonic()

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = []
        while size := int(self.rfile.readline().strip() or b"0", 16):
            parts.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(parts)

    def _error(self, status: int, message: str) -> None:
        self._json(status, {"error": {"message": message, "type": "mock_error"}})

    def _json(self, status: int, value: Json) -> None:
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, events: Iterator[str]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events:
            data = event.encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")
