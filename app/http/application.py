"""Puts the FastAPI app together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rowcast.app.engine.tally import Tally
from rowcast.app.http.access_log import request_line
from rowcast.app.http.dialects import NATIVE, OPEN_INFERENCE, Dialect
from rowcast.app.http.endpoints import catalog, open_inference, operations, pages
from rowcast.app.http.endpoints.predict import PredictEndpoint
from rowcast.app.http.gateway import Gateway
from rowcast.app.http.replies import reply_headers
from rowcast.app.http.request_ids import REQUEST_ID, id_for
from rowcast.app.logs import request_id
from rowcast.app.settings import Settings
from rowcast.models.errors import InvalidInputError, Problem, RowcastError


class _App(FastAPI):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Adds the request's id, CORS and the access log. As middleware, they would close the fast lane."""
        gateway: Gateway = self.state.gateway
        headers = dict(scope.get("headers", ()))
        own_id = scope["request_id"] = id_for(headers.get(REQUEST_ID), gateway.is_recording)
        request_id.set(own_id.decode())
        if self.root_path and scope.get("path") == self.root_path:
            scope["path"] += "/"

        answer: ASGIApp = super().__call__
        added = [(REQUEST_ID, own_id)] if own_id else []
        if gateway.cors:
            if preflight := gateway.cors.preflight(scope):
                answer = preflight
            else:
                added += gateway.cors.reply_headers(headers.get(b"origin"))

        async def send_with_additions(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *added]
                if gateway.access_log:
                    request = request_line(scope["method"], scope["path"], scope["http_version"])
                    gateway.access_log.add(scope["client"], request, message["status"], own_id)
            await send(message)

        await answer(scope, receive, send_with_additions)


def create_app(settings: Settings, tally: Tally | None = None) -> FastAPI:
    """The app, with every live version loaded. Raises RowcastError if the store cannot be served."""
    gateway = Gateway(settings, tally or Tally())

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        following = asyncio.create_task(gateway.registry.follow_store())
        gateway.service.start()
        yield {"gateway": gateway, "fastapi": app}  # uvicorn gives this state to each connection.
        following.cancel()
        gateway.service.close()

    app = _App(
        title="rowcast",
        version=version("rowcast"),
        lifespan=lifespan,
        openapi_url=None,  # Ours follows the live versions, and needs the key.
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    # uvicorn's root path would serve only proxies that strip the prefix. This serves those that pass it on too.
    app.root_path = settings.root_path
    app.state.gateway = gateway

    app.routes.append(Route("/predict/{model}", PredictEndpoint(gateway, NATIVE), methods=["POST"]))
    for path in open_inference.MODEL_PATHS:
        app.routes.append(Route(f"/v2{path}/infer", PredictEndpoint(gateway, OPEN_INFERENCE), methods=["POST"]))
    for module in (catalog, operations, open_inference, pages):
        app.include_router(module.router)
    for error_class in (RowcastError, RequestValidationError, HTTPException):
        app.add_exception_handler(error_class, _error_response)
    return app


async def _error_response(request: Request, error: Exception) -> Response:
    errors = _dialect_of(request).errors
    headers: dict[str, str] = {}
    if isinstance(error, HTTPException):
        headers.update(error.headers or {})
        reason = f"{error.detail}: use {headers['Allow']}" if "Allow" in headers else error.detail
        output = errors.message(error.status_code, f"{reason}. The routes are listed at /docs.")
    elif isinstance(error, RequestValidationError):
        # FastAPI's own answer would echo the input.
        output = errors.write(InvalidInputError(map(_as_problem, error.errors())))
    else:
        output = errors.write(error)
    headers.update({name.decode(): value.decode() for name, value in reply_headers(output)})
    return Response(output.content, output.status, headers)


def _dialect_of(request: Request) -> Dialect:
    path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
    return OPEN_INFERENCE if path == "/v2" or path.startswith("/v2/") else NATIVE


def _as_problem(fault: dict[str, Any]) -> Problem:
    return Problem(fault["msg"], fault["type"], part=fault["loc"][0], column=str(fault["loc"][-1]))
