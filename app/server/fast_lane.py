"""The fast lane: uvicorn's HTTP protocol, answering plain prediction requests without an ASGI task.

It takes only requests whose route the handler already holds, so FastAPI has routed the same URL before.
Everything else, and anything that the handler would refuse unread, goes to uvicorn untouched.
"""

import asyncio
from time import monotonic
from typing import Any

from rowcast.app.engine.job import Exchange
from rowcast.app.engine.service import route_key
from rowcast.app.http.replies import CLOSE, Reply
from rowcast.app.server.connection import RESPONSE, Connection, response_head
from rowcast.models.errors import RowcastError

_MAX_BODY_BYTES = 2 * 2**20
_NOT_PLAIN = frozenset({b"transfer-encoding", b"expect", b"upgrade", b"content-encoding"})


class _Turn:
    """Stands in for uvicorn's request cycle, so that its pipelining and draining wait for the lane."""

    def __init__(self) -> None:
        self.message_event = asyncio.Event()
        self.response_started = self.disconnected = self.more_body = False
        self.response_complete = self.keep_alive = True


class FastLane(Connection):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._open = not self.access_log and self.app_state["is_plain"](self.app)
        self._head_of: object = None
        self._head = b""
        self._turn: Any = _Turn()
        self._receiving: Exchange | None = None
        self._exchange: Exchange | None = None  # From `admit` until its reply has left the write buffer.

    def on_message_begin(self) -> None:
        self.url, self.headers, self.expect_100_continue, self._head_bytes = b"", [], False, 0

    def on_headers_complete(self) -> None:
        if self._open and self._admit():
            return
        begun = self.url, self.headers, self.expect_100_continue
        super().on_message_begin()  # It builds the ASGI scope, which the lane spares itself.
        self.url, self.headers, self.expect_100_continue = begun
        self.scope["headers"] = self.headers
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
        ):
            return False
        try:
            if (size := int(headers.get(b"content-length", 0))) > _MAX_BODY_BYTES:
                return False
            handler.authorize(headers)
            self._receiving = self._exchange = exchange = handler.admit(route, headers, size, self._reply)
        except (RowcastError, ValueError):
            return False
        self.cycle = turn = self._turn
        turn.response_complete = False
        turn.keep_alive = parser.should_keep_alive() and exchange.started < self.deadline
        if (b"connection" in headers or b"proxy-connection" in headers) and parser.get_http_version() == "1.0":
            turn.keep_alive = False  # It asked for keep-alive, which uvicorn never grants to HTTP/1.0.
        return True

    def on_body(self, body: bytes) -> None:
        if self._receiving:
            self._head_bytes = 0
            self._receiving.receive(body)
        else:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if exchange := self._receiving:
            self._receiving = None
            self._handler.scheduler.submit(exchange)
        else:
            super().on_message_complete()

    def _reply(self, reply: Reply) -> None:
        transport, turn = self.transport, self._turn
        turn.response_complete, self._active = True, monotonic()
        if not transport.is_closing():
            headers = reply.headers if turn.keep_alive or CLOSE in reply.headers else (*reply.headers, CLOSE)
            body, head_of = reply.body, (reply.status, self.server_state.default_headers, headers)
            if head_of != self._head_of:  # On one connection, only the date changes much.
                self._head_of, self._head = head_of, response_head(reply.status, (*head_of[1], *headers))
            transport.write(RESPONSE % (self._head, len(body), body))
            if not turn.keep_alive:
                transport.close()
        if not self.flow.write_paused:
            self._release()
        if self.pipeline:
            self.on_response_complete()

    def _release(self) -> None:
        if self._exchange:
            self._exchange.release()
            self._exchange = None

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._turn.response_complete:
            self._release()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._receiving or self._turn.response_complete:  # Otherwise a reply is on its way, and releases.
            self._receiving = None
            self._release()

    def _tick(self) -> None:
        super()._tick()
        if (exchange := self._receiving) and monotonic() > exchange.deadline:
            self._receiving, self._turn.keep_alive = None, False
            self._handler.scheduler.refuse(exchange, exchange.stalled())
