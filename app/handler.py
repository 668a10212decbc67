"""Answers prediction requests, whatever carries them: FastAPI's route and the fast lane both call this.

A transport finds the `route`, calls `admit` with the headers, `receive` with each piece of the body, and
`submit` at its end. The reply comes to its callback, and it calls `release` once that has been sent.
"""

import asyncio
import hmac
from collections import deque
from collections.abc import Callable, Mapping
from operator import attrgetter
from time import monotonic

import msgspec

from app.batcher import Batcher
from app.budget import Tier
from app.formats.base import Rows, body_too_large
from app.formats.compression import decompress
from app.metrics import Meters
from app.registry import Registry
from app.replies import Reply, error_reply
from app.route import Query, Route, build_route
from app.settings import MIB, Settings
from models.errors import OverloadedError, StalledError, UnauthorizedError

SMALL_BYTES = 16 * 1024  # Bodies up to here are decoded on the event loop, and batched.
_MIDDLING_BYTES = MIB  # Up to here they take turns on the loop: sharing the GIL with a thread would cost more.
_OVERHEAD_BYTES = 4096  # What a request holds besides its body.
_SLOWEST_BYTES_PER_SECOND = 64 * 1024
_MAX_ROUTES = 1024
_FAILURE = BaseException  # A panic in a Rust library is no Exception, and its caller too must get a reply.

_row_count = attrgetter("rows.count")

RouteKey = tuple[bytes, bytes | None, bytes | None]


def route_key(url: bytes, headers: Mapping[bytes, bytes]) -> RouteKey:
    return url, headers.get(b"content-type"), headers.get(b"accept")


class Exchange(msgspec.Struct):
    """One request, from its headers until its reply has been sent."""

    route: Route
    headers: Mapping[bytes, bytes]
    deliver: Callable[[Reply], None]
    started: float
    deadline: float  # For the next piece of the body.
    tier: Tier
    pieces: list[bytes]
    size: int = 0
    reserved: int = -1  # The body size that `held_bytes` covers.
    held_bytes: int = 0
    held_rows: int = 0
    rows: Rows = Rows(b"", 0)


class Handler:
    def __init__(self, settings: Settings, registry: Registry) -> None:
        self.settings, self.registry = settings, registry
        self.routes: dict[RouteKey, Route] = {}
        self.draining = False
        registry.on_change = self.routes.clear
        self._key = settings.api_key and settings.api_key.get_secret_value().strip().encode()
        self._stall_seconds, self._max_body_bytes = settings.stall_seconds, settings.max_body_bytes
        self._small = Tier("small", min(32 * MIB, settings.max_bytes_in_flight), settings.max_rows)
        self._large = Tier("large", settings.max_bytes_in_flight, settings.max_rows_in_flight)
        self._batcher = Batcher(self._run_batch)
        self._middling: deque[Exchange] = deque()
        self._unrouted = Meters()
        self._has_siblings = settings.workers > 1

    def authorize(self, headers: Mapping[bytes, bytes]) -> None:
        if self._key:
            scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
            if not hmac.compare_digest(key.strip(), self._key) or scheme.lower() != b"bearer":
                raise UnauthorizedError("Send the API key in the header `Authorization: Bearer <key>`.")

    async def route(
        self, key: RouteKey, name: str, query: Query, headers: Mapping[bytes, bytes], protocol: bool
    ) -> Route:
        """Works out a route that is not yet among `routes`."""
        model = await self.registry.get(name, query.version)
        # Off the event loop, because the first table imports polars.
        route = await asyncio.to_thread(build_route, model, query, headers, protocol, self.settings)
        if len(self.routes) >= _MAX_ROUTES:
            self.routes.clear()
        if self.registry.holds(model, query.version is not None) and len(repr(key)) < 2048:
            return self.routes.setdefault(key, route)
        return route

    def admit(
        self, route: Route, headers: Mapping[bytes, bytes], size: int, deliver: Callable[[Reply], None]
    ) -> Exchange:
        """Refuses, before any of it is read, a body that is too large or has no room."""
        now = monotonic()
        exchange = Exchange(route, headers, deliver, now, now + self._stall_seconds, self._small, [])
        self._reserve(exchange, size)
        return exchange

    def receive(self, exchange: Exchange, piece: bytes) -> None:
        exchange.pieces.append(piece)
        exchange.size = size = exchange.size + len(piece)
        if size != exchange.reserved:
            if size > exchange.reserved:  # A body without a declared length.
                self._reserve(exchange, size)
            # A trickle must not hold its reservation for ever either.
            on_time = min(monotonic(), exchange.started + size / _SLOWEST_BYTES_PER_SECOND)
            exchange.deadline = on_time + self._stall_seconds

    def submit(self, exchange: Exchange) -> None:
        if exchange.tier is self._small:
            self._read(exchange, self._batcher.add)
        elif exchange.size > _MIDDLING_BYTES or b"content-encoding" in exchange.headers:
            self._in_thread(self._large, [exchange], lambda: [self._answer_large(exchange)])
        else:
            self._middling.append(exchange)
            if len(self._middling) == 1:
                asyncio.get_running_loop().call_soon(self._take_turn)

    def _take_turn(self) -> None:
        """One middling body per turn of the loop, so that small ones pass between them."""
        first = self._middling.popleft()
        if self._middling:
            asyncio.get_running_loop().call_soon(self._take_turn)
        self._read(first, lambda route, exchange: self._run_batch(route, [exchange]))

    def _read(self, exchange: Exchange, then: Callable[[Route, Exchange], None]) -> None:
        try:
            exchange.route, exchange.rows = exchange.route.read(b"".join(exchange.pieces), exchange.headers)
        except _FAILURE as error:
            self.fail(exchange, error)
        else:
            then(exchange.route, exchange)

    def release(self, exchange: Exchange) -> None:
        exchange.tier.bytes.give_back(exchange.held_bytes)
        if exchange.held_rows:
            exchange.tier.rows.give_back(exchange.held_rows)
        exchange.held_bytes = exchange.held_rows = 0

    def stalled(self) -> StalledError:
        return StalledError(f"The body stalled for {self._stall_seconds:g} s (ROWCAST_STALL_SECONDS). Send it again.")

    def fail(self, exchange: Exchange, error: BaseException) -> None:
        self._deliver([exchange], [_error_reply(exchange, error)])

    def refuse(self, route: Route | None, error: Exception, protocol: bool) -> Reply:
        """The reply to a request that was never admitted."""
        reply = error_reply(error, protocol)
        (route.meters if route else self._unrouted).answered([reply.status])
        return reply

    def _reserve(self, exchange: Exchange, size: int) -> None:
        if size > self._max_body_bytes:
            raise body_too_large(self._max_body_bytes)
        if exchange.held_bytes:
            self.release(exchange)
        charge = size + _OVERHEAD_BYTES
        if b"content-encoding" in exchange.headers:  # Its real size is unknown until it is unpacked.
            exchange.tier, charge = self._large, max(charge, min(10 * size + MIB // 4, self._max_body_bytes))
        elif size > SMALL_BYTES:
            exchange.tier = self._large
        exchange.held_bytes, exchange.reserved = exchange.tier.bytes.take(charge), size

    def _run_batch(self, route: Route, exchanges: list[Exchange]) -> None:
        light, tier = sum(map(_row_count, exchanges)) <= route.loop_rows, exchanges[0].tier
        if not light or tier is self._large:  # Light, small requests are over too soon to need a share of the rows.
            exchanges = [exchange for exchange in exchanges if self._has_room(exchange)]
        if exchanges and light:
            self._deliver(exchanges, _answer(route, exchanges))
        elif exchanges:
            self._in_thread(tier, exchanges, lambda: _answer(route, exchanges))

    def _has_room(self, exchange: Exchange) -> bool:
        try:
            _hold_rows(exchange)
        except OverloadedError as error:
            self.fail(exchange, error)
            return False
        return True

    def _answer_large(self, exchange: Exchange) -> Reply:
        try:
            body = decompress(b"".join(exchange.pieces), exchange.headers, self._max_body_bytes)
            exchange.pieces.clear()
            if len(body) > exchange.held_bytes:  # It unpacked to more than was guessed.
                self.release(exchange)
                exchange.held_bytes = self._large.bytes.take(len(body))
            exchange.route, exchange.rows = exchange.route.read(body, exchange.headers)
            del body
            _hold_rows(exchange)
        except _FAILURE as error:
            return _error_reply(exchange, error)
        return _answer(exchange.route, [exchange])[0]

    def _in_thread(self, tier: Tier, exchanges: list[Exchange], work: Callable[[], list[Reply]]) -> None:
        loop = asyncio.get_running_loop()
        tier.thread.submit(lambda: loop.call_soon_threadsafe(self._deliver, exchanges, work()))

    def _deliver(self, exchanges: list[Exchange], replies: list[Reply]) -> None:
        # A caller who has its answer must find it in the metrics, and another worker could be asked at once.
        if self._has_siblings:
            _measure(exchanges, replies)
        for exchange, reply in zip(exchanges, replies, strict=True):
            exchange.deliver(reply)
        if not self._has_siblings:
            _measure(exchanges, replies)

    def close(self) -> None:
        for tier in (self._small, self._large):
            tier.thread.shutdown(wait=False, cancel_futures=True)


def _measure(exchanges: list[Exchange], replies: list[Reply]) -> None:
    now, meters = monotonic(), exchanges[0].route.meters
    meters.answered([reply.status for reply in replies])
    rows = [exchange.rows.count for exchange, reply in zip(exchanges, replies, strict=True) if reply.status == 200]
    meters.batch([now - exchange.started for exchange in exchanges], sum(rows))


def _hold_rows(exchange: Exchange) -> None:
    exchange.held_rows = exchange.tier.rows.take(exchange.rows.count * exchange.route.row_weight)


def _answer(route: Route, exchanges: list[Exchange]) -> list[Reply]:
    """Values are checked once per batch. A batch that fails is halved until the cause stands alone."""
    try:
        return route.answer([exchange.rows for exchange in exchanges])
    except _FAILURE as error:
        if len(exchanges) == 1:
            return [_error_reply(exchanges[0], error)]
    middle = len(exchanges) // 2
    return _answer(route, exchanges[:middle]) + _answer(route, exchanges[middle:])


def _error_reply(exchange: Exchange, error: BaseException) -> Reply:
    return error_reply(error, exchange.route.protocol, exchange.rows.single)
