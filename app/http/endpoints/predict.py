"""The ordinary way to the handler: an ASGI endpoint that FastAPI routes to."""

import asyncio
import contextlib
from dataclasses import dataclass
from time import monotonic

from starlette.types import Receive, Scope, Send

from rowcast.app.engine.job import Exchange
from rowcast.app.engine.service import Handler, route_key
from rowcast.app.http.query import Query, parse_query, protocol_version
from rowcast.app.http.replies import Reply
from rowcast.models.errors import InvalidInputError, RowcastError

_PIECE_BYTES = 2**19


@dataclass(frozen=True)
class PredictEndpoint:
    handler: Handler
    protocol: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler, headers, query = self.handler, dict(scope["headers"]), scope["query_string"]
        key = route_key(scope["raw_path"] + (query and b"?" + query), headers)
        replied: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        route = handler.routes.get(key)
        try:
            handler.authorize(headers)
            if route is None:
                route = await handler.route(
                    key, scope["path_params"]["model"], self._query(scope), headers, self.protocol
                )
            size = int(headers.get(b"content-length", b"").lstrip(b"0") or 0)  # int() counts zeros as digits too.
            exchange = handler.admit(route, headers, size, replied.set_result)
        except Exception as error:
            await self._refuse(scope, receive, send, handler.turn_away(route, error, self.protocol))
            return
        try:
            if await self._read(exchange, receive):
                await self._send(send, await asyncio.shield(replied))
        except RowcastError as error:  # A body without a declared length outgrew its limit or its room.
            exchange.pieces.clear()
            exchange.release()
            await self._refuse(scope, receive, send, handler.turn_away(route, error, self.protocol))
        finally:
            exchange.release()

    def _query(self, scope: Scope) -> Query:
        if not self.protocol:
            return parse_query(scope["query_string"])
        parse_query(scope["query_string"], known=())
        return Query(version=protocol_version(scope["path_params"].get("version")))

    async def _read(self, exchange: Exchange, receive: Receive) -> bool:
        """Receives the body and submits it. False if the caller left, so that no reply will come."""
        scheduler = self.handler.scheduler
        try:
            while True:
                async with asyncio.timeout(exchange.deadline - monotonic()):
                    message = await receive()
                if message["type"] == "http.disconnect":
                    return False
                exchange.receive(message.get("body", b""))
                if not message.get("more_body"):
                    break
        except TimeoutError:
            scheduler.refuse(exchange, exchange.stalled())
            return True
        if b"upgrade" in exchange.headers and not exchange.size:  # Plain uvicorn drops such a request's body.
            error = InvalidInputError("The body is missing. Send it without an Upgrade header.")
            scheduler.refuse(exchange, exchange.refusal(error))
        else:
            scheduler.submit(exchange)
        return True

    async def _refuse(self, scope: Scope, receive: Receive, send: Send, reply: Reply) -> None:
        """Answers at once. Closing on an unread body would reset the caller before it has read why."""
        closing = b"close" in dict(scope["headers"]).get(b"connection", b"").lower() or scope["http_version"] == "1.0"
        linger = closing or self.handler.draining
        if await self._send(send, reply, more=linger) and linger:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self.handler.settings.stall_seconds):
                    while (await receive()).get("more_body"):
                        pass
            await send({"type": "http.response.body"})

    async def _send(self, send: Send, reply: Reply, more: bool = False) -> bool:
        """In pieces, so that a large answer keeps its place in the budget until the caller has read it."""
        size = len(reply.body)
        headers = [*reply.headers, (b"content-length", b"%d" % size)]
        try:
            for start in range(0, size or 1, _PIECE_BYTES):
                end = start + _PIECE_BYTES
                # For a trickle, and for other servers: ours drops a caller that has stopped reading sooner.
                async with asyncio.timeout(2 * self.handler.settings.stall_seconds):
                    if not start:
                        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
                    piece = reply.body[start:end]
                    await send({"type": "http.response.body", "body": piece, "more_body": more or end < size})
        except TimeoutError:
            return False  # uvicorn closes a connection whose answer is unfinished.
        return True
