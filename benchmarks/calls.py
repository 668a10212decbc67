"""A request together with the test of its answer."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPMessage

from benchmarks.errors import WrongAnswerError

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Answer:
    status: int
    headers: HTTPMessage
    body: bytes


@dataclass(frozen=True)
class Call:
    """A POST, or a GET where there is no body. `check` raises `WrongAnswerError` for a wrong 200."""

    path: str
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    check: Callable[[Answer], None] | None = None

    @property
    def method(self) -> str:
        return "POST" if self.body else "GET"

    def send(self, connection: HTTPConnection) -> Answer:
        connection.request(self.method, self.path, self.body or None, self.headers)
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())

    def judge(self, answer: Answer) -> None:
        if answer.status != 200:
            raise WrongAnswerError(f"{self.path} answered {answer.status}: {answer.body[:300]!r}")
        if self.check:
            self.check(answer)


def connect(port: int) -> closing[HTTPConnection]:
    return closing(HTTPConnection(HOST, port, timeout=120))


def verify(port: int, calls: Iterable[Call]) -> None:
    with connect(port) as connection:
        for call in calls:
            call.judge(call.send(connection))
