"""How an endpoint gets at the handler: with the API key checked, or open to all."""

from typing import Annotated

from fastapi import Depends, Request

from rowcast.app.engine.service import Handler


async def _handler(request: Request) -> Handler:
    handler: Handler = request.app.state.handler
    return handler


async def _authorized(request: Request) -> Handler:
    handler = await _handler(request)
    handler.authorize(dict(request.scope["headers"]))
    return handler


Open = Annotated[Handler, Depends(_handler)]
Authorized = Annotated[Handler, Depends(_authorized)]
