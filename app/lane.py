"""The fast lane: uvicorn's HTTP protocol, answering plain prediction requests without an ASGI task.

It takes only requests whose route the handler already holds, so FastAPI has routed the same URL before.
Everything else, and anything that the handler would refuse unread, goes to uvicorn untouched.
"""

import asyncio
from functools import lru_cache
from time import monotonic
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.handler import Exchange, Handler, route_key
from app.replies import CLOSE, Headers, Reply
from models.errors import RowcastError

MAX_BODY_BYTES = 2 * 2**20
_NOT_PLAIN = frozenset({b"transfer-encoding", b"expect", b"upgrade", b"content-encoding"})
_TICK_SECONDS = 1


class _Turn:
    """Stands in for uvicorn's request cycle, so that its pipelining and draining wait for the lane."""

    def __init__(self) -> None:
        self.message_event = asyncio.Event()
        self.response_started = self.disconnected = False
        self.response_complete = self.keep_alive = True


@lru_cache(maxsize=256)
def _head(status: int, headers: Headers) -> bytes:
    return b"".join([STATUS_LINE[status], *(b"%s: %s\r\n" % header for header in headers)])


class FastLane(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._handler: Handler = self.app_state["handler"]
        self._open = not self.access_log and self.app_state["is_plain"](self.app)
        self._turn: Any = _Turn()
        self._receiving: Exchange | None = None
        self._exchange: Exchange | None = None  # From `admit` until its reply has left the write buffer.
        self._active = monotonic()
        # One slow timer per connection costs far less than setting and cancelling one per request.
        self._timer = self.loop.call_later(_TICK_SECONDS, self._tick)

    def on_message_begin(self) -> None:
        self.url, self.headers, self.expect_100_continue = b"", [], False

    def on_headers_complete(self) -> None:
        if self._open and self._admit():
            return
        begun = self.url, self.headers, self.expect_100_continue
        super().on_message_begin()  # It builds the ASGI scope, which the lane spares itself.
        self.url, self.headers, self.expect_100_continue = begun
        self.scope["headers"] = self.headers
        self._active = monotonic()
        super().on_headers_complete()

    def _admit(self) -> bool:
        headers, handler, parser, cycle = dict(self.headers), self._handler, self.parser, self.cycle
        route = handler.routes.get(route_key(self.url, headers))
        if (
            route is None
            or (cycle is not None and not cycle.response_complete)  # Pipelined: uvicorn keeps the order.
            or self.flow.write_paused
            or parser.get_method() != b"POST"
            or not _NOT_PLAIN.isdisjoint(headers)
            or (size := int(headers.get(b"content-length", 0))) > MAX_BODY_BYTES
        ):
            return False
        try:
            handler.authorize(headers)
            self._receiving = self._exchange = exchange = handler.admit(route, headers, size, self._reply)
        except RowcastError:
            return False
        self.cycle = turn = self._turn
        turn.response_complete = False
        turn.keep_alive = (
            parser.should_keep_alive() and parser.get_http_version() != "1.0" and exchange.started < self.deadline
        )
        return True

    def on_body(self, body: bytes) -> None:
        if self._receiving:
            self._handler.receive(self._receiving, body)
        else:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if exchange := self._receiving:
            self._receiving = None
            self._handler.submit(exchange)
        else:
            super().on_message_complete()

    def _reply(self, reply: Reply) -> None:
        transport, turn = self.transport, self._turn
        turn.response_complete, self._active = True, monotonic()
        if not transport.is_closing():
            headers = (*self.server_state.default_headers, *reply.headers)
            if not turn.keep_alive and CLOSE not in headers:
                headers += (CLOSE,)
            body = reply.body
            transport.write(b"%scontent-length: %d\r\n\r\n%s" % (_head(reply.status, headers), len(body), body))
            if not turn.keep_alive:
                transport.close()
        if not self.flow.write_paused:
            self._release()
        if self.pipeline:
            self.on_response_complete()

    def _release(self) -> None:
        if self._exchange:
            self._handler.release(self._exchange)
            self._exchange = None

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._turn.response_complete:
            self._release()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._timer.cancel()
        if self._receiving or self._turn.response_complete:  # Otherwise a reply is on its way, and releases.
            self._release()

    def _tick(self) -> None:
        now = monotonic()
        self._timer = self.loop.call_later(_TICK_SECONDS, self._tick)
        if exchange := self._receiving:
            if now > exchange.deadline:
                self._receiving, self._turn.keep_alive = None, False
                self._handler.fail(exchange, self._handler.stalled())
        elif self._exchange and self._turn.response_complete:  # The caller is not reading its answer.
            if now > self._active + self._handler.settings.stall_seconds:
                self.transport.abort()
        elif self.cycle is not None and not self.cycle.response_complete:
            self._active = now
        elif now > self._active + self.timeout_keep_alive:
            self.transport.abort()
