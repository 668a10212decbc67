"""Puts the FastAPI app together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException
from starlette.routing import Route
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from rowcast.app.engine.registry import Registry
from rowcast.app.engine.service import Handler
from rowcast.app.http.endpoints import catalog, docs, open_inference, operations
from rowcast.app.http.endpoints.predict import PredictEndpoint
from rowcast.app.http.replies import error_reply, status_reply
from rowcast.app.settings import Settings
from rowcast.models.errors import InvalidInputError, Problem, RowcastError


def create_app(settings: Settings) -> FastAPI:
    handler = Handler(settings, Registry(settings))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        following = asyncio.create_task(handler.registry.follow_store())
        yield {"handler": handler, "is_plain": partial(_is_plain, app)}
        following.cancel()
        handler.limits.close()

    app = FastAPI(
        title="rowcast",
        version=version("rowcast"),
        lifespan=lifespan,
        openapi_url=None,  # Ours follows the live versions, and needs the key.
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    # uvicorn's root path would serve only proxies that strip the prefix; this serves those that pass it on too.
    app.root_path = settings.root_path
    app.state.handler = handler
    app.routes.append(Route("/predict/{model}", PredictEndpoint(handler, protocol=False), methods=["POST"]))
    for path in open_inference.MODEL_PATHS:
        app.routes.append(Route(f"/v2{path}/infer", PredictEndpoint(handler, protocol=True), methods=["POST"]))
    for module in (catalog, operations, open_inference, docs):
        app.include_router(module.router)
    for kind in (RowcastError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _error_response)
    if origins := settings.cors_origins.replace(",", " ").split():
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in origins],  # Browsers send none with a slash.
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["X-Model-Version", "X-Model-Strategy", "Retry-After"],
        )
    return app


def _is_plain(app: FastAPI, served: object) -> bool:
    """Whether nothing stands between uvicorn and the handler that the fast lane would skip."""
    if isinstance(served, ProxyHeadersMiddleware):  # It changes only the caller's address and scheme.
        served = served.app
    instrumented = "build_middleware_stack" in vars(app)  # How OpenTelemetry's instrumentor attaches.
    return served is app and not (app.user_middleware or instrumented or app._native_telemetry.enabled())


async def _error_response(request: Request, error: Exception) -> Response:
    in_protocol = f"{request.scope['path'].removeprefix(request.scope.get('root_path', ''))}/".startswith("/v2/")
    headers: dict[str, str] = {}
    if isinstance(error, RequestValidationError):  # FastAPI's own answer would echo the input.
        error = InvalidInputError(
            Problem(fault["msg"], fault["type"], part=fault["loc"][0], column=str(fault["loc"][-1]))
            for fault in error.errors()
        )
    if isinstance(error, HTTPException):
        headers |= error.headers or {}
        reason = f"{error.detail}: use {headers['Allow']}" if "Allow" in headers else error.detail
        reply = status_reply(error.status_code, f"{reason}. The routes are listed at /docs.", in_protocol)
    else:
        reply = error_reply(error, in_protocol)
    return Response(reply.body, reply.status, headers | {k.decode(): v.decode() for k, v in reply.headers})
