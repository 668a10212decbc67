"""What the fast lane makes of a request's line and headers."""

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote

import msgspec
from httptools import HttpRequestParser

from rowcast.app.http.access_log import request_line
from rowcast.app.http.gateway import PlanKey, plan_key
from rowcast.app.http.replies import Header
from rowcast.app.http.request_ids import REQUEST_ID

_MAX_BODY_BYTES = 2 * 2**20
_MAX_KNOWN = 1024
_ID_LINE = re.compile(rb"\r\n(?i:x-request-id): ([!-~]+)(?=\r\n|\Z)")
_NOT_PLAIN = frozenset({b"transfer-encoding", b"expect", b"upgrade", b"content-encoding"})


class Head(msgspec.Struct, frozen=True, gc=False):
    """It follows from the request's bytes alone, so the same bytes need not be parsed again."""

    url: bytes
    http_version: str
    headers: Mapping[bytes, bytes]
    plan_key: PlanKey
    body_size: int
    keep_alive: bool


class KnownHeads:
    """Heads that the lane has taken, by their bytes. A request's id differs each time, so it is left out of those."""

    def __init__(self) -> None:
        self._heads: dict[bytes | tuple[bytes, bytes], Head] = {}

    def find(self, sent: bytes) -> tuple[Head | None, bytes | None]:
        """The head if it is known, and the request's own id if it has one."""
        head = self._heads.get(sent)
        if head is None and (line := _ID_LINE.search(sent)):
            return self._heads.get(_around(line)), line[1]
        return head, None

    def add(self, sent: bytes, head: Head) -> None:
        if len(self._heads) >= _MAX_KNOWN:
            self._heads.clear()
        if REQUEST_ID not in head.headers:
            self._heads[sent] = head
        elif line := _ID_LINE.search(sent):
            self._heads[_around(line)] = head


def _around(line: re.Match[bytes]) -> tuple[bytes, bytes]:
    return line.string[: line.start()], line.string[line.end() :]


@lru_cache(maxsize=1024)
def logged_line(url: bytes, http_version: str) -> str:
    path, _, _ = url.partition(b"?")
    return request_line("POST", unquote(path), http_version)


def plain_head(parser: HttpRequestParser, url: bytes, listed: list[Header]) -> Head | None:
    """None unless the request is a POST whose body simply follows, with its length stated."""
    headers = dict(listed)
    if parser.get_method() != b"POST" or not _NOT_PLAIN.isdisjoint(headers):
        return None
    if b"host" not in headers or len(headers) < len(listed):
        return None  # uvicorn refuses a request with no Host, or with two.
    try:
        size = int(headers.get(b"content-length", 0))
    except ValueError:
        return None
    if size > _MAX_BODY_BYTES:
        return None
    version = parser.get_http_version()
    # HTTP/1.0 can ask for keep-alive, but uvicorn never grants it.
    return Head(url, version, headers, plan_key(url, headers), size, version != "1.0" and parser.should_keep_alive())
