"""The id that ties a request to its line in the log, and to its rows in the record."""

import re
from collections.abc import Mapping
from random import getrandbits

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rowcast.app.logs import request_id

REQUEST_ID = b"x-request-id"

_is_usable = re.compile(rb"[ -~]{1,200}").fullmatch


def id_for(headers: Mapping[bytes, bytes], is_recording: bool) -> bytes:
    """The caller's id, if it is short and plain ASCII. Otherwise a new one while recording, and else none."""
    given = headers.get(REQUEST_ID)
    if given and _is_usable(given):
        return given
    return b"%032x" % getrandbits(128) if is_recording else b""


async def call_with_id(app: ASGIApp, scope: Scope, receive: Receive, send: Send, is_recording: bool) -> None:
    """Puts the id in the scope for the endpoint, in the context for the access log, and in the reply."""
    own = scope["request_id"] = id_for(dict(scope.get("headers", ())), is_recording)
    request_id.set(own.decode())

    async def send_with_id(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message.get("headers", ()), (REQUEST_ID, own)]
        await send(message)

    await app(scope, receive, send_with_id if own else send)
