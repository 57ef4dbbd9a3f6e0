"""bare_client.py PORT SLOTS FILE: posts the bodies in FILE, which have a NUL between them.

It keeps one connection for each slot, and reads each reply to its end without parsing it.
"""

import selectors
import socket
import sys

HEAD = (
    b"POST /v1/chat/completions HTTP/1.1\r\nhost: 127.0.0.1\r\n"
    b"content-type: application/json\r\ncontent-length: %d\r\n\r\n"
)


def is_whole(reply: bytearray) -> bool:
    end = reply.find(b"\r\n\r\n")
    if end < 0:
        return False
    if not reply.startswith(b"HTTP/1.1 200"):
        sys.exit(f"the server said: {reply.decode()}")
    length = int(reply[:end].partition(b"content-length:")[2].split()[0])
    return len(reply) >= end + 4 + length


def main() -> None:
    port, slots = int(sys.argv[1]), int(sys.argv[2])
    with open(sys.argv[3], "rb") as file:
        waiting = [HEAD % len(body) + body for body in reversed(file.read().split(b"\0"))]

    selector = selectors.DefaultSelector()
    for _ in range(min(slots, len(waiting))):
        connection = socket.create_connection(("127.0.0.1", port))
        selector.register(connection, selectors.EVENT_READ, (connection, bytearray()))
        connection.sendall(waiting.pop())

    while selector.get_map():
        for key, _ in selector.select():
            connection, reply = key.data
            received = connection.recv(1 << 16)
            if not received:
                sys.exit("the server closed a connection")
            reply += received
            if not is_whole(reply):
                continue
            reply.clear()
            if waiting:
                connection.sendall(waiting.pop())
            else:
                selector.unregister(connection)


main()
