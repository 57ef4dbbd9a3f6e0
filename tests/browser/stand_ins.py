"""Servers on loopback: a model that does as a script says, and a static host."""

import json
import re
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

CHUNK_CHARS = 1 << 20


def serve(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server, f"http://127.0.0.1:{server.server_port}"


def call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": "call", "type": "function", "function": function}]}


class Model(BaseHTTPRequestHandler):
    """`script(prompt, seed)` gives every reply of a cell, as deltas."""

    def __init__(self, script, *arguments):
        self.script = script
        super().__init__(*arguments)

    def log_message(self, *_):
        pass

    def begin(self, status, content_type):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()

    def do_GET(self):
        self.begin(200 if self.path == "/v1/models" else 404, "application/json")
        self.wfile.write(b'{"data": [{"id": "stand-in"}]}')

    def event(self, delta, finish_reason=None, **rest):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        self.wfile.write(f"data: {json.dumps({'choices': [choice], **rest})}\n\n".encode())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if not self.path.endswith("/chat/completions"):
            return self.begin(404, "application/json")
        request = json.loads(body)
        prompt = request["messages"][0]["content"]
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        if prompt.startswith("What colour is the sky"):
            reply = {"content": "Blue."}
        else:
            reply = dict(self.script(prompt, request["seed"])[turn])
        self.begin(200, "text/event-stream")
        content = reply.pop("content", "")
        for start in range(0, len(content), CHUNK_CHARS):
            self.event({"content": content[start : start + CHUNK_CHARS]})
        usage = {"prompt_tokens": len(body), "completion_tokens": 10}
        finish = reply.pop("finish_reason", "tool_calls" if "tool_calls" in reply else "stop")
        self.event(reply, finish, usage=usage)
        self.wfile.write(b"data: [DONE]\n\n")


class Host(SimpleHTTPRequestHandler):
    """Like most static hosts, it sends a range of a file when asked."""

    def __init__(self, sends_ranges, *arguments, directory):
        self.sends_ranges = sends_ranges
        super().__init__(*arguments, directory=directory)

    def log_message(self, *_):
        pass

    def do_GET(self):
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("range", ""))
        if not (asked and self.sends_ranges):
            try:
                return super().do_GET()
            except ConnectionError:
                return None
        start, last = map(int, asked.groups())
        with open(self.translate_path(self.path), "rb") as file:
            file.seek(start)
            part = file.read(last - start + 1)
        self.send_response(206)
        self.send_header("content-range", f"bytes {start}-{last}/*")
        self.send_header("content-length", str(len(part)))
        self.end_headers()
        self.wfile.write(part)


def model(script):
    return serve(partial(Model, script))


def host(folder, sends_ranges=True):
    return serve(partial(Host, sends_ranges, directory=str(folder)))
