"""A line for each request, in the form of uvicorn's own but at a tenth of the cost of `logging`."""

import asyncio
import contextlib
import os
import select
import sys
from urllib.parse import quote

from rowcast.app.logs import LineMaker

Address = tuple[str, int]


def request_line(method: str, path: str, http_version: str) -> str:
    """It has no query, since callers put anything there, keys and feature values included."""
    return f"{method} {quote(path)} HTTP/{http_version}"


class AccessLog:
    """The lines of one turn of the event loop are written together, once its answers have been sent."""

    def __init__(self, log_format: str) -> None:
        self._line = LineMaker(log_format, "INFO", "uvicorn.access")
        self._entries: list[tuple[Address | None, str, int, bytes]] = []

    def add(self, caller: Address | None, request: str, status: int, request_id: bytes) -> None:
        if not self._entries:
            asyncio.get_running_loop().call_soon(self._flush)
        self._entries.append((caller, request, status, request_id))

    def _flush(self) -> None:
        entries = self._entries
        self._entries = []
        make_line = self._line.at_this_time()
        pending = b""
        for caller, request, status, request_id in entries:
            address = f"{caller[0]}:{caller[1]}" if caller else ""
            line = f"{make_line(f'{address} - "{request}" {status}', request_id.decode())}\n".encode()
            # A pipe keeps a write whole up to this size, so the lines of several workers never mix.
            if len(pending) + len(line) > select.PIPE_BUF:
                _write(pending)
                pending = b""
            pending += line
        _write(pending)


def _write(lines: bytes) -> None:
    with contextlib.suppress(OSError):  # A closed or full log must not stop the answers.
        while lines:
            lines = lines[os.write(sys.stderr.fileno(), lines) :]
