"""uvicorn's HTTP protocol, with the bounds that it lacks: on heads, pipelines, idle callers and slow readers."""

import asyncio
from collections.abc import Sized
from time import monotonic
from typing import Any

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from rowcast.app.engine.service import Handler
from rowcast.app.http.replies import CLOSE, Headers, status_reply

RESPONSE = b"%scontent-length: %d\r\n\r\n%s"
_MAX_HEAD_BYTES = 64 * 1024


def response_head(status: int, headers: Headers) -> bytes:
    return b"".join([STATUS_LINE[status], *(b"%s: %s\r\n" % header for header in headers)])


class _Flow(FlowControl):
    """uvicorn reads on after every answer, so that its queue of pipelined requests could grow without end."""

    def __init__(self, transport: asyncio.Transport, pipeline: Sized) -> None:
        super().__init__(transport)
        self._pipeline = pipeline

    def resume_reading(self) -> None:
        if not self._pipeline:
            super().resume_reading()


class Connection(HttpToolsProtocol):
    pipeline: Any  # It may end with (None, reason): a 400 that waits for its turn.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _Flow(transport, self.pipeline)
        self._handler: Handler = self.app_state["handler"]
        self._running: RequestResponseCycle | None = None
        self._head_bytes = self._unsent = 0
        self._refused = False
        self._active = monotonic()
        # One slow timer per connection costs far less than setting and cancelling one per request.
        self._tick_seconds = min(1, self._handler.settings.stall_seconds / 4)
        self._timer = self.loop.call_later(self._tick_seconds, self._tick)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._timer.cancel()
        self._unset_keepalive_if_required()
        self._abandon_requests()

    def data_received(self, data: bytes) -> None:
        if self._refused:
            return
        if self.timeout_keep_alive_task:
            self._unset_keepalive_if_required()
        self._head_bytes += len(data)
        while True:
            try:
                self.parser.feed_data(data)
            except HttpParserError:
                self._refuse("This is not valid HTTP/1.1.")
            except HttpParserUpgrade as upgrade:
                if self.parser.get_method() != b"CONNECT":
                    data = self._decline_upgrade() + data[upgrade.args[0] :]
                    continue
                self._refuse("This server is no proxy.")
            else:
                if self._head_bytes > _MAX_HEAD_BYTES:
                    self._refuse("The URL and headers are too long.")
            return

    def on_message_begin(self) -> None:
        self._head_bytes, self._active = 0, monotonic()
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)
        if self.cycle.response_complete and not self.flow.read_paused:
            # A refused body is discarded one read per turn of the loop; libuv would do 32, each waiting for the GIL.
            self.flow.pause_reading()
            self.loop.call_soon(self.flow.resume_reading)

    def _should_upgrade(self) -> bool:
        return True  # So that uvicorn leaves every such request to `_decline_upgrade`.

    def _decline_upgrade(self) -> bytes:
        """The head without its offer, for a new parser. Java's client offers HTTP/2, and httptools drops the body."""
        start = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        self.parser = HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn's own.
        return b"\r\n".join([start, *(b"%s: %s" % pair for pair in self.headers if pair[0] != b"upgrade"), b"\r\n"])

    def _refuse(self, reason: str) -> None:
        """Sends a 400 after the answers to the whole requests that came before."""
        cycle = self.cycle
        if cycle is None or cycle.response_complete or (cycle.more_body and not self.pipeline):
            self.send_400_response(reason)
            return
        if cycle.more_body:
            self.pipeline.popleft()
        self.pipeline.appendleft((None, reason))
        self.flow.pause_reading()

    def send_400_response(self, msg: str) -> None:
        """Leaves the close to the caller: with input unread it would be a reset, which can wipe out earlier answers."""
        self._abandon_requests()
        self._refused = True
        if not self.transport.is_closing():
            reply = status_reply(400, msg, protocol=False)
            start = response_head(400, (*self.server_state.default_headers, *reply.headers, CLOSE))
            self.transport.write(RESPONSE % (start, len(reply.body), reply.body))
            self.transport.write_eof()
            self.flow.resume_reading()

    def _abandon_requests(self) -> None:
        self.pipeline.clear()
        if self._running:  # Of a pipeline, uvicorn tells only the last request that its caller has gone.
            self._running.disconnected, self._running.waiting_for_100_continue = True, False
            self._running.message_event.set()
        self._running = self.cycle = None  # type: ignore[assignment]

    def _start_asgi_task(self, cycle: RequestResponseCycle | None, app: Any) -> None:
        if cycle is None:
            self.send_400_response(app)
        else:
            self._running = cycle
            super()._start_asgi_task(cycle, app)

    def _tick(self) -> None:
        self._timer = self.loop.call_later(self._tick_seconds, self._tick)
        now, unsent = monotonic(), self.transport.get_write_buffer_size()
        working = self.cycle is not None and not self.cycle.response_complete
        limit = self._handler.settings.stall_seconds if unsent or self._refused else self.timeout_keep_alive
        if unsent != self._unsent or (working and not unsent):
            self._active, self._unsent = now, unsent
        elif now > self._active + limit:
            self.transport.abort()
