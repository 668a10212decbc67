"""Lets pages of the listed origins call the API from a browser."""

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import Scope

from rowcast.app.http.replies import Header

_VARY = (b"vary", b"Origin")
_EXPOSE = (
    b"access-control-expose-headers",
    b"X-Model-Version, X-Model-Strategy, X-Skipped-Rows, X-Request-ID, Retry-After",
)


class Cors:
    """It is no middleware, since the fast lane must apply it too. Starlette's answers only the preflights."""

    def __init__(self, listed: list[str]) -> None:
        origins = [origin.rstrip("/") for origin in listed]  # A browser's Origin never ends in a slash.
        self._rules = CORSMiddleware(Response(), origins, allow_methods=["GET", "POST"], allow_headers=["*"])

    def preflight(self, scope: Scope) -> Response | None:
        """The answer, if the request is a browser's question whether it may send another."""
        if scope.get("method") != "OPTIONS":
            return None
        headers = Headers(scope=scope)
        if "origin" not in headers or "access-control-request-method" not in headers:
            return None
        return self._rules.preflight_response(headers)

    def reply_headers(self, origin: bytes | None) -> list[Header]:
        if origin is None or not self._rules.is_allowed_origin(origin.decode("latin-1")):
            return [_VARY]
        allowed = b"*" if self._rules.allow_all_origins else origin
        return [_VARY, (b"access-control-allow-origin", allowed), _EXPOSE]
