"""A chat server on loopback whose model follows the script that its prompt names in brackets.

`[answer FAMILY]` writes the cell's answer, `[TOOL N]` calls a tool N times, and `[run COMMAND]`
runs that. Then it calls `done`, or says so where there is no such tool. `[sum N]` replies to that
item of the data set. Requests are searched and not parsed, so that they cost the server little.
"""

from __future__ import annotations

import asyncio
import json
import re
import sys
import threading
import time
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, cast

from . import sums, work

SCRIPT = re.compile(rb"\[(answer|bash|write_file|run|sum) ([^\]]+)\]")
CALL_ID = b"standin-call-"
# A cell's seed is this plus its replicate.
SEED = 42
REPLY = {"id": "reply", "created": 0, "model": "stand-in"}


@dataclass(frozen=True)
class Served:
    """One turn of a cell, from its request's last byte to its reply."""

    turn: int
    began: float
    ended: float
    # The request's body, if it asked an item. A cell's history would be too much to keep.
    question: bytes


def _turn_of(body: bytes) -> int:
    at = body.rfind(CALL_ID)
    return 0 if at < 0 else int(body[at + len(CALL_ID) : body.index(b'"', at)]) + 1


def _call(turn: int, name: str, **arguments: str) -> dict[str, Any]:
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": f"{CALL_ID.decode()}{turn}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def _scripted(verb: str, argument: str, turn: int, body: bytes) -> dict[str, Any]:
    if verb == "sum":
        return {"role": "assistant", "content": sums.reply(int(argument))}
    if verb in ("bash", "write_file") and turn < int(argument):
        return _call(turn, verb, **work.call(verb, turn))
    if verb == "run" and turn == 0:
        return _call(turn, "bash", command=argument)
    if verb == "answer" and turn == 0:
        replicate = int(re.findall(rb'"seed":(\d+)', body)[-1]) - SEED
        return _call(
            turn, "write_file", path="answer.txt", content=work.answer(argument, replicate)
        )
    if b'"done"' in body:
        return _call(turn, "done", summary="finished")
    return {"role": "assistant", "content": "Finished."}


def _probed(turn: int, body: bytes) -> dict[str, Any]:
    if b"banana" in body and turn == 0:
        return _call(turn, "write_file", path="out.txt", content="banana")
    return {"role": "assistant", "content": "Blue."}


def _response(status: str, content_type: str, body: str) -> bytes:
    head = f"HTTP/1.1 {status}\r\ncontent-type: {content_type}\r\ncontent-length: {len(body)}\r\n"
    return f"{head}\r\n{body}".encode()


@lru_cache(maxsize=4096)
def _word_event(word: str) -> str:
    choice = {"index": 0, "delta": {"content": f"{word} "}, "finish_reason": None}
    return _event({**REPLY, "choices": [choice]})


def _event(reply: dict[str, Any]) -> str:
    return f"data: {json.dumps({**reply, 'object': 'chat.completion.chunk'})}\n\n"


def _completion(message: dict[str, Any], body: bytes, streams_words: bool = False) -> bytes:
    is_streamed = body.rfind(b'"stream":true') >= 0
    earlier_words: list[str] = []
    if is_streamed and streams_words and message["content"]:
        *earlier_words, last_word = message["content"].split(" ")
        message = {**message, "content": last_word}
    choice = {
        "index": 0,
        "delta" if is_streamed else "message": message,
        "finish_reason": "tool_calls" if "tool_calls" in message else "stop",
    }
    tokens = len(body) // 2
    said = 10 + len(earlier_words)
    usage = {"prompt_tokens": tokens, "completion_tokens": said, "total_tokens": tokens + said}
    reply = {**REPLY, "choices": [choice], "usage": usage}
    if is_streamed:
        events = [*map(_word_event, earlier_words), _event(reply), "data: [DONE]\n\n"]
        return _response("200 OK", "text/event-stream", "".join(events))
    whole = json.dumps({**reply, "object": "chat.completion"})
    return _response("200 OK", "application/json", whole)


class _Connection(asyncio.BufferedProtocol):
    """Kept alive between requests, with one buffer for all. asyncio sets TCP_NODELAY."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.buffer = bytearray(1 << 15)
        self.filled = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def get_buffer(self, sizehint: int) -> memoryview:
        if self.filled == len(self.buffer):
            self.buffer = self.buffer + bytes(self.filled)
        return memoryview(self.buffer)[self.filled :]

    def buffer_updated(self, nbytes: int) -> None:
        self.filled += nbytes
        start = self.buffer.find(b"\r\n\r\n", 0, self.filled) + 4
        head = bytes(self.buffer[:start])
        length = re.search(rb"(?i)content-length: *(\d+)", head)
        if start >= 4 and self.filled >= start + (int(length[1]) if length else 0):
            body, self.filled = bytes(memoryview(self.buffer)[start : self.filled]), 0
            self.answer(head.split(b" ")[1], body)

    def answer(self, path: bytes, body: bytes) -> None:
        began, turn, script = time.monotonic(), _turn_of(body), SCRIPT.search(body)
        self.server.chats += path == b"/v1/chat/completions"
        if path == b"/v1/models":
            models = json.dumps({"data": [{"id": "stand-in"}]})
            self.transport.write(_response("200 OK", "application/json", models))
        elif path != b"/v1/chat/completions":
            self.transport.write(_response("404 Not Found", "application/json", "{}"))
        elif script is None:
            self.transport.write(_completion(_probed(turn, body), body))
        else:
            message = _scripted(script[1].decode(), script[2].decode(), turn, body)
            reply = _completion(message, body, self.server.streams_words)
            send = partial(self.send, reply, turn, began, body if script[1] == b"sum" else b"")
            if self.server.turn_s:
                self.server.loop.call_at(began + self.server.turn_s, send)
            else:
                send()

    def send(self, reply: bytes, turn: int, began: float, question: bytes) -> None:
        self.server.served.append(Served(turn, began, time.monotonic(), question))
        self.transport.write(reply)


class Server:
    """Serves from a thread until the process ends. It takes `turn_s` for each turn of a cell.

    A streamed reply is one event. With `streams_words` each word is one, much as real servers do.
    """

    def __init__(self, turn_s: float = 0, port: int = 0, streams_words: bool = False) -> None:
        self.turn_s = turn_s
        self.streams_words = streams_words
        # Of every kind, probes too.
        self.chats = 0
        self.served: list[Served] = []
        self.loop = asyncio.new_event_loop()
        listening = self.loop.create_server(
            lambda: _Connection(self), "127.0.0.1", port, backlog=1024
        )
        self.listener = self.loop.run_until_complete(listening)
        self.port: int = self.listener.sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def take_served(self) -> list[Served]:
        """The turns since the last call, in the order in which they ended."""
        served, self.served = self.served, []
        return served


if __name__ == "__main__":
    Server(port=int(sys.argv[1]), turn_s=float(sys.argv[2]))
    threading.Event().wait()
