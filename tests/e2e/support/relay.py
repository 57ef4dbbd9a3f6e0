"""A server process for mmbt to manage: it passes every connection on to the test's own server.

Usage: relay.py UPSTREAM_PORT RECORD_FILE ... --port PORT ...
Each start appends its process id, arguments and GPUs to the record, as a line of JSON.
"""

import contextlib
import json
import os
import socket
import sys
import threading


def pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


upstream, record, *arguments = sys.argv[1:]
listener = socket.create_server(("127.0.0.1", int(arguments[arguments.index("--port") + 1])))
with open(record, "a") as file:
    start = {
        "pid": os.getpid(),
        "arguments": arguments,
        "gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
    }
    file.write(json.dumps(start) + "\n")
print("relay is listening", flush=True)
while True:
    client, _ = listener.accept()
    server = socket.create_connection(("127.0.0.1", int(upstream)))
    for pair in ((client, server), (server, client)):
        threading.Thread(target=pump, args=pair, daemon=True).start()
