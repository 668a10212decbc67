"""How an endpoint gets at the gateway: with the API key checked, or open to all."""

from typing import Annotated

from fastapi import Depends, Request

from rowcast.app.http.gateway import Gateway


async def _open(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


Open = Annotated[Gateway, Depends(_open)]


async def _authorized(gateway: Open, request: Request) -> Gateway:
    gateway.authorize(dict(request.scope["headers"]))
    return gateway


Authorized = Annotated[Gateway, Depends(_authorized)]
