"""Lets prediction requests in, whatever carries them: FastAPI's route and the fast lane both call this.

A transport calls `authorize`, finds the `route`, and has `admit` open an exchange. It gives that each piece of
the body, and then submits it to the `scheduler`. The reply comes to its callback; once that has been sent, it
releases the exchange.
"""

import asyncio
import hmac
from collections.abc import Callable, Mapping
from time import monotonic

from rowcast.app.engine.budget import Limits
from rowcast.app.engine.job import Exchange
from rowcast.app.engine.metrics import Meters
from rowcast.app.engine.plan import Route, build_route
from rowcast.app.engine.registry import Registry
from rowcast.app.engine.scheduler import Scheduler
from rowcast.app.http.query import Query
from rowcast.app.http.replies import Reply, error_reply
from rowcast.app.settings import Settings
from rowcast.models.errors import UnauthorizedError

_MAX_ROUTES = 1024

RouteKey = tuple[bytes, bytes | None, bytes | None]


def route_key(url: bytes, headers: Mapping[bytes, bytes]) -> RouteKey:
    return url, headers.get(b"content-type"), headers.get(b"accept")


class Handler:
    def __init__(self, settings: Settings, registry: Registry) -> None:
        self.settings, self.registry, self.limits = settings, registry, Limits(settings)
        self.scheduler = Scheduler(self.limits.small, has_siblings=settings.workers > 1)
        self.routes: dict[RouteKey, Route] = {}
        self.draining = False
        registry.on_change = self.routes.clear
        self._key = settings.api_key and settings.api_key.get_secret_value().strip().encode()
        self._unrouted = Meters()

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
        now, limits = monotonic(), self.limits
        exchange = Exchange(route, headers, deliver, limits, limits.small, now, now + limits.stall_seconds, [])
        exchange.reserve(size)
        return exchange

    def turn_away(self, route: Route | None, error: Exception, protocol: bool) -> Reply:
        """The reply to a request that was never admitted."""
        reply = error_reply(error, protocol)
        (route.meters if route else self._unrouted).answered([reply.status])
        return reply
