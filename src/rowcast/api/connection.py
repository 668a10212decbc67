"""The client's HTTP: connections, retries, and a server's refusals as rowcast's own errors."""

import json
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlencode

import polars as pl
import urllib3

from rowcast.models.errors import (
    InvalidInputError,
    NotFoundError,
    OverloadedError,
    Problem,
    RefusedError,
    RowcastError,
    StalledError,
    TooLargeError,
    UnauthorizedError,
)

_ERRORS = {
    error.status: error for error in (UnauthorizedError, NotFoundError, StalledError, TooLargeError, OverloadedError)
}
_IDLE_CONNECTIONS = 16


class Connection:
    def __init__(self, url: str, key: str | None, timeout: float, retries: int) -> None:
        if not url.startswith(("http://", "https://")):
            raise RefusedError("The server's address must begin with http:// or https://.")
        self._url = url.rstrip("/")
        self._headers = {}
        if key is not None:
            key = key.strip()  # A key that is read from a file often ends in a line break.
            if not key.isprintable():
                raise RefusedError("The API key must be one line of text.")
            self._headers["Authorization"] = f"Bearer {key}".encode()
        # Predicting changes nothing on the server, so a POST can safely be sent again. urllib3 heeds Retry-After.
        retry = urllib3.Retry(
            total=retries,
            connect=2,
            read=1,
            other=0,
            allowed_methods=None,
            status_forcelist=(429, 503),
            backoff_factor=0.1,
            backoff_max=5,
            raise_on_status=False,
        )
        self._pool = urllib3.PoolManager(retries=retry, timeout=timeout, maxsize=_IDLE_CONNECTIONS)

    def call[Answer](
        self,
        path: str,
        query: Mapping[str, Any],
        read: Callable[[bytes], Answer],
        body: bytes | None = None,
        media_type: str = "application/json",
    ) -> Answer:
        """A POST if there is a body, or else a GET. `read` gets the body of a 200, and all else is a RowcastError."""
        given = {name: value for name, value in query.items() if value is not None}
        url = f"{self._url}{path}?{urlencode(given, doseq=True)}".removesuffix("?")
        headers: dict[str, Any] = {**self._headers, "Content-Type": media_type}
        method = "GET" if body is None else "POST"
        try:
            # A redirect is not followed, because it could lead the user's rows to another host.
            response = self._pool.request(method, url, body=body, headers=headers, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            reason = getattr(error, "reason", error)
            raise RowcastError(f"There was no answer from {self._url}: {reason}") from None
        if response.status != 200:
            raise self._refusal(response)
        try:
            return read(response.data)
        except ValueError, LookupError, TypeError, pl.exceptions.PolarsError:
            raise RowcastError(f"{self._url} answered, but not as rowcast does. Is it the right address?") from None

    def close(self) -> None:
        self._pool.clear()

    def _refusal(self, response: urllib3.BaseHTTPResponse) -> RowcastError:
        try:
            detail = json.loads(response.data)["detail"]
            if isinstance(detail, list):
                return InvalidInputError([_as_problem(fault) for fault in detail])
        except ValueError, LookupError, TypeError:
            # This is not rowcast's answer but a proxy's, or some other server's.
            detail = f"{self._url} answered {response.status} {response.reason}."
        return _ERRORS.get(response.status, RowcastError)(detail)


def _as_problem(fault: dict[str, Any]) -> Problem:
    part, *steps = fault["loc"]
    row = next((step for step in steps if isinstance(step, int)), None)
    name = next((step for step in steps if isinstance(step, str)), None)
    if part == "query":
        return Problem(f"{name}: {fault['msg']}", fault["type"], part=part)
    return Problem(fault["msg"], fault["type"], row=row, column=name)
