"""uvicorn's HTTP protocol, with the bounds that it lacks: on heads, pipelines, idle callers and slow readers."""

import asyncio
from collections.abc import Sized
from time import monotonic
from typing import Any

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from rowcast.app.http.errors import Errors
from rowcast.app.http.gateway import Gateway
from rowcast.app.http.replies import CLOSE, Header, reply_headers
from rowcast.app.server.reading_pace import ReadingPace

RESPONSE = b"%scontent-length: %d\r\n\r\n%s"
_MAX_HEAD_BYTES = 64 * 1024


def response_head(status: int, headers: list[Header]) -> bytes:
    """The status line and headers, for RESPONSE to add the length and the body to."""
    return STATUS_LINE[status] + _header_lines(headers)


def _header_lines(headers: list[Header]) -> bytes:
    return b"".join(b"%s: %s\r\n" % header for header in headers)


class _Flow(FlowControl):
    """Reads no more while requests are queued. uvicorn reads on after every answer, so its queue has no bound."""

    def __init__(self, transport: asyncio.Transport, pipeline: Sized) -> None:
        super().__init__(transport)
        self._pipeline = pipeline

    def resume_reading(self) -> None:
        if not self._pipeline:
            super().resume_reading()


class Connection(HttpToolsProtocol):
    # uvicorn's queue of (cycle, app) for pipelined requests. We may add (None, reason): a 400 that waits its turn.
    pipeline: Any

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _Flow(transport, self.pipeline)
        self._gateway: Gateway = self.app_state["gateway"]
        self._stall_seconds = self._gateway.settings.stall_seconds
        self._running: RequestResponseCycle | None = None
        self._head_bytes = 0  # What has come since a request began or its body last grew.
        self._pace: ReadingPace | None = None  # It is there while an answer is waiting to be read.
        self._caller_has_finished = False  # It has closed its sending side.
        self._refused = False  # A 400 has been sent, and whatever else comes is thrown away.
        self._active = monotonic()  # When the caller last did something, or was waiting for us.
        # One slow timer per connection costs far less than setting and cancelling one per request.
        self._tick_seconds = min(1, self._stall_seconds / 4)
        self._timer = self.loop.call_later(self._tick_seconds, self._tick)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._timer.cancel()
        self._abandon_requests()

    def data_received(self, data: bytes | memoryview) -> None:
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
                    (parsed_bytes,) = upgrade.args
                    data = self._decline_upgrade() + data[parsed_bytes:]
                    continue
                self._refuse("This server is no proxy.")
            else:
                if self._head_bytes > _MAX_HEAD_BYTES:
                    self._refuse("The URL and headers are too long.")
            return

    def eof_received(self) -> bool:  # type: ignore[override]
        """A caller may close its sending side and still wait for its answers. True keeps the connection open."""
        self._caller_has_finished = True
        cycle = self.cycle
        if cycle is None or cycle.response_complete:
            return False
        return bool(self.pipeline) or not cycle.more_body

    def on_response_complete(self) -> None:
        was_last = self._caller_has_finished and not self.pipeline
        super().on_response_complete()
        if was_last:
            self.transport.close()

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        self._active = monotonic()
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)
        if self.cycle.response_complete and not self.flow.read_paused:
            # This body has been refused. Pausing throws it away at one read per turn of the loop. libuv would make
            # 32 reads in a turn, each of them waiting for the GIL, and other callers would wait for them all.
            self.flow.pause_reading()
            self.loop.call_soon(self.flow.resume_reading)

    def _should_upgrade(self) -> bool:
        """Makes uvicorn start no cycle for any request that offers an upgrade. `_decline_upgrade` handles them."""
        return True

    def _decline_upgrade(self) -> bytes:
        """Starts a new parser, and returns the request's head without its offer, to be parsed again.

        Java's client offers HTTP/2 by default, and httptools drops the body of any request with such an offer.
        """
        version = self.parser.get_http_version().encode()
        request_line = b"%s %s HTTP/%s\r\n" % (self.parser.get_method(), self.url, version)
        headers = [(name, value) for name, value in self.headers if name != b"upgrade"]
        self.parser = HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # uvicorn sets this on its own parser.
        return request_line + _header_lines(headers) + b"\r\n"

    def _refuse(self, reason: str) -> None:
        """Sends a 400 after the answers to the whole requests that came before."""
        cycle = self.cycle
        is_idle = cycle is None or cycle.response_complete
        # A request whose body is unfinished is the one at fault. If it is not queued, none is ahead of it.
        if is_idle or (cycle.more_body and not self.pipeline):
            self.send_400_response(reason)
            return
        if cycle.more_body:
            self.pipeline.popleft()  # The 400 takes its place.
        self.pipeline.appendleft((None, reason))
        self.flow.pause_reading()

    def send_400_response(self, msg: str) -> None:
        """Leaves the close to the caller: with input unread it would be a reset, which can wipe out earlier answers."""
        self._abandon_requests()
        self._refused = True
        if not self.transport.is_closing():
            output = Errors().message(400, msg)
            head = response_head(400, [*self.server_state.default_headers, *reply_headers(output), CLOSE])
            self.transport.write(RESPONSE % (head, len(output.content), output.content))
            self.transport.write_eof()
            self.flow.resume_reading()

    def _abandon_requests(self) -> None:
        self.pipeline.clear()
        # uvicorn tells only the last request of a pipeline that its caller has gone, and not the one that is running.
        if self._running:
            self._running.disconnected = True
            self._running.waiting_for_100_continue = False
            self._running.message_event.set()
        self._running = None
        self.cycle = None  # type: ignore[assignment]

    def _start_asgi_task(self, cycle: RequestResponseCycle | None, app: Any) -> None:
        if cycle is None:
            self.send_400_response(app)
        else:
            self._running = cycle
            super()._start_asgi_task(cycle, app)

    def _tick(self) -> None:
        """Drops a caller that has been idle, or has not read its answer, for too long."""
        self._timer = self.loop.call_later(self._tick_seconds, self._tick)
        now = monotonic()
        if self.transport.get_write_buffer_size():
            self._active = now
            if self._pace is None:
                self._pace = ReadingPace(self.transport.get_extra_info("socket"), now, self._stall_seconds)
            if self._pace.is_too_slow(now):
                self.transport.abort()
            return

        self._pace = None
        is_waiting_for_us = self.cycle is not None and not self.cycle.response_complete
        patience = self._stall_seconds if self._refused else self.timeout_keep_alive
        if is_waiting_for_us:
            self._active = now
        elif now > self._active + patience:
            self.transport.abort()
