"""HTTP as bytes on a socket, for what ordinary clients cannot be made to do."""

import contextlib
import json
import socket
import struct
from dataclasses import dataclass

from prometheus_client.parser import text_string_to_metric_families

from tests.samples import FLOWER

PRICE = "/predict/iris-price"


def flowers(rows, **values):
    return json.dumps([FLOWER | values] * rows).encode()


ONE = flowers(1)
LARGE = flowers(400)  # Too large to be decoded on the event loop.


def head(path=PRICE, method="POST", version="1.1", **headers):
    lines = [f"{name.replace('_', '-')}: {value}" for name, value in ({"host": "here"} | headers).items()]
    return "\r\n".join([f"{method} {path} HTTP/{version}", *lines, "", ""]).encode()


def post(body=ONE, path=PRICE, **headers):
    return head(path, **{"content_length": len(body)} | headers) + body


def chunked(body, path=PRICE, size=4000, **headers):
    chunks = [body[start : start + size] for start in range(0, len(body), size)]
    framed = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
    return head(path, transfer_encoding="chunked", **headers) + framed


@dataclass
class Answer:
    status: int
    headers: dict
    body: bytes


class Wire(contextlib.AbstractContextManager):
    def __init__(self, server, sent=b"", window=None):
        self.socket = socket.socket()
        self.socket.settimeout(60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if window:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
        self.socket.connect(("127.0.0.1", server.port))
        self.stream = self.socket.makefile("rb")
        self.send(sent)

    def __exit__(self, *_):
        self.stream.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)
        return self

    def read(self):
        """The next answer, or None once the server has closed."""
        with contextlib.suppress(ConnectionResetError):
            if line := self.stream.readline():
                fields = iter(lambda: self.stream.readline().decode().rstrip(), "")
                headers = dict(field.split(": ", 1) for field in fields)
                return Answer(int(line.split()[1]), headers, self.stream.read(int(headers.get("content-length", 0))))
        return None

    def statuses(self):
        return [answer.status for answer in iter(self.read, None)]

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.__exit__()


def ask(server, request):
    with Wire(server, request) as wire:
        return wire.read()


def metric(server, name, **labels):
    """The sum of the series that have these labels."""
    families = text_string_to_metric_families(server.http.get("/metrics").raise_for_status().text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())
