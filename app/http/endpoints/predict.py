"""The ordinary way to a prediction: an ASGI endpoint that FastAPI routes to."""

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from time import monotonic

from fastapi.telemetry import get_telemetry_data
from starlette.types import Receive, Scope, Send

from rowcast.app.engine.job import SLOWEST_BYTES_PER_SECOND, Job
from rowcast.app.engine.plan import Plan
from rowcast.app.formats.base import Output
from rowcast.app.http.dialects import Dialect
from rowcast.app.http.gateway import Gateway, PlanKey, plan_key
from rowcast.app.http.replies import reply_headers
from rowcast.models.errors import InvalidInputError, RowcastError
from rowcast.models.model import Model

_PIECE_BYTES = 2**19


@dataclass(frozen=True)
class PredictEndpoint:
    gateway: Gateway
    dialect: Dialect

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        gateway = self.gateway
        if get_telemetry_data() is not None:
            gateway.traced = True
        headers = dict(scope["headers"])
        key = plan_key(_url(scope), headers)
        plan = gateway.service.plans.get(key)
        delivered: asyncio.Future[Output] = asyncio.get_running_loop().create_future()

        def deliver(job: Job, output: Output) -> None:
            delivered.set_result(output)

        try:
            gateway.authorize(headers)
            if plan is None:
                plan = await self._plan(key, scope, headers)
            job = gateway.admit(plan, headers, _declared_size(headers), deliver, scope["request_id"])
        except Exception as error:
            await self._turn_away(scope, receive, send, self._refusal(plan, error))
            return

        try:
            if await self._upload(job, headers, receive):
                # The shield keeps the future open to the scheduler, even if this task is cancelled.
                output = await asyncio.shield(delivered)
                await self._send(send, output, job.plan)
        except RowcastError as error:
            # The body has outgrown its limit or its room.
            job.discard()
            await self._turn_away(scope, receive, send, self._refusal(plan, error))
        finally:
            job.release()

    async def _plan(self, key: PlanKey, scope: Scope, headers: Mapping[bytes, bytes]) -> Plan:
        query = self.dialect.query(scope)

        def build(model: Model) -> Plan:
            return self.dialect.plan(model, query, headers, self.gateway.settings, self.gateway.service.tally)

        return await self.gateway.service.plan(key, scope["path_params"]["model"], query.version, build)

    async def _upload(self, job: Job, headers: Mapping[bytes, bytes], receive: Receive) -> bool:
        """Receives the body and submits the job. False means that the caller has left, so no output will come."""
        scheduler = self.gateway.service.scheduler
        more_body = True
        try:
            while more_body:
                async with asyncio.timeout(job.deadline - monotonic()):
                    message = await receive()
                if message["type"] == "http.disconnect":
                    return False
                job.receive(message.get("body", b""))
                more_body = message.get("more_body", False)
        except TimeoutError:
            scheduler.refuse(job, job.stalled())
            return True
        if b"upgrade" in headers and not job.size:
            # Plain uvicorn drops the body of a request that offers an upgrade.
            error = InvalidInputError("The body is missing. Send it without an Upgrade header.")
            scheduler.refuse(job, job.refusal(error))
        else:
            scheduler.submit(job)
        return True

    def _refusal(self, plan: Plan | None, error: Exception) -> Output:
        output = self.dialect.errors.write(error)
        self.gateway.service.count_turned_away(plan, output.status)
        return output

    async def _turn_away(self, scope: Scope, receive: Receive, send: Send, refusal: Output) -> None:
        """Answers at once, before the body has been read."""
        if not (_asks_to_close(scope) or self.gateway.draining):
            await self._send(send, refusal)
            return
        # Closing on an unread body would reset the caller before it has read why. So the response is held open
        # while the body is thrown away.
        if await self._send(send, refusal, hold_open=True):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self.gateway.settings.stall_seconds):
                    while (await receive()).get("more_body"):
                        pass
            await send({"type": "http.response.body"})

    async def _send(self, send: Send, output: Output, plan: Plan | None = None, hold_open: bool = False) -> bool:
        """Sends in pieces, so that a large answer keeps its place in the budget until the caller has read it.

        False means that the caller stopped reading. uvicorn closes a connection whose answer is unfinished.
        """
        size = len(output.content)
        headers = [*reply_headers(output, plan), (b"content-length", b"%d" % size)]
        # This limit is for other ASGI servers. `rowcast serve` drops a caller that has stopped reading sooner.
        seconds = size / SLOWEST_BYTES_PER_SECOND + 5 * self.gateway.settings.stall_seconds
        try:
            async with asyncio.timeout(seconds):
                await send({"type": "http.response.start", "status": output.status, "headers": headers})
                for start in range(0, size or 1, _PIECE_BYTES):
                    end = start + _PIECE_BYTES
                    piece = output.content[start:end]
                    await send({"type": "http.response.body", "body": piece, "more_body": hold_open or end < size})
        except TimeoutError:
            return False
        return True


def _url(scope: Scope) -> bytes:
    """The path and query as they were sent, which is how the fast lane sees them."""
    url: bytes = scope["raw_path"]
    if scope["query_string"]:
        url += b"?" + scope["query_string"]
    return url


def _declared_size(headers: Mapping[bytes, bytes]) -> int:
    # Python refuses to convert thousands of digits, even if they are leading zeros.
    digits = headers.get(b"content-length", b"").lstrip(b"0")
    return int(digits or 0)


def _asks_to_close(scope: Scope) -> bool:
    connection = dict(scope["headers"]).get(b"connection", b"")
    return b"close" in connection.lower() or scope["http_version"] == "1.0"
