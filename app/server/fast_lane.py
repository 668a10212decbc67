"""The fast lane: uvicorn's HTTP protocol, answering plain prediction requests without an ASGI task.

It takes only requests whose plan the service already holds, so FastAPI has routed the same URL before.
Everything else, and anything that would be refused unread, goes to uvicorn untouched.
"""

import asyncio
from functools import lru_cache
from time import monotonic
from typing import Any
from urllib.parse import unquote

from fastapi import FastAPI
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from rowcast.app.engine.job import Job
from rowcast.app.engine.plan import Plan
from rowcast.app.formats.base import Output
from rowcast.app.http.access_log import Address, request_line
from rowcast.app.http.gateway import plan_key
from rowcast.app.http.replies import CLOSE, reply_headers
from rowcast.app.http.request_ids import REQUEST_ID, id_for
from rowcast.app.server.connection import RESPONSE, Connection, response_head
from rowcast.models.errors import RowcastError

_MAX_BODY_BYTES = 2 * 2**20
_WITH_ID = b"%s" + REQUEST_ID + b": %s\r\n"
_NOT_PLAIN = frozenset({b"transfer-encoding", b"expect", b"upgrade", b"content-encoding"})


class _Turn:
    """Stands in for uvicorn's request cycle, so that its pipelining and draining wait for the lane."""

    def __init__(self) -> None:
        self.message_event = asyncio.Event()
        self.response_started = False
        self.response_complete = True
        self.disconnected = False
        self.more_body = False
        self.keep_alive = True


class FastLane(Connection):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._is_open = _is_bare(self.app, self.app_state["fastapi"])
        self._plans = self._gateway.service.plans
        self._scheduler = self._gateway.service.scheduler
        self._access_log = self._gateway.access_log
        self._turn: Any = _Turn()
        self._origin: bytes | None = None
        self._to_log: tuple[Address | None, str] = (None, "")  # The caller and the request line.
        self._job: Job | None = None  # It is held from `admit` until its reply has left the write buffer.
        self._receiving: Job | None = None  # The same job, while its body is arriving.
        self._refusal: Output | None = None  # The reply to a body that found no room halfway.
        self._head = b""  # The last reply's head, which the next one usually shares.
        self._head_made_of: object = None

    def on_message_begin(self) -> None:
        """uvicorn's own also builds the ASGI scope. That is put off until a request is known to need one."""
        self.url = b""
        self.headers = []
        self.expect_100_continue = False
        self._head_bytes = 0

    def on_headers_complete(self) -> None:
        if not (self._is_open and self._admit()):
            self._leave_to_uvicorn()

    def on_body(self, body: bytes) -> None:
        job = self._receiving
        if job is None:
            super().on_body(body)
            return
        self._head_bytes = 0
        if self._refusal is None:
            try:
                job.receive(body)
            except RowcastError as error:
                # The reply waits for the rest of the body, which is short here, and is thrown away.
                self._refusal = job.refusal(error)
                job.discard()

    def on_message_complete(self) -> None:
        job = self._receiving
        refusal = self._refusal
        self._receiving = None
        self._refusal = None
        if job is None:
            super().on_message_complete()
        elif refusal:
            self._scheduler.refuse(job, refusal)
        else:
            self._scheduler.submit(job)

    def eof_received(self) -> bool:  # type: ignore[override]
        return self._receiving is None and super().eof_received()

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._turn.response_complete:
            self._release()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        # A job that has been submitted and not yet answered is released when its reply comes.
        if self._receiving or self._turn.response_complete:
            self._receiving = None
            self._release()

    def _leave_to_uvicorn(self) -> None:
        # Beginning the message builds the scope, but also forgets what has been parsed of it.
        url = self.url
        headers = self.headers
        expect_100_continue = self.expect_100_continue
        super().on_message_begin()
        self.url = url
        self.headers = headers
        self.scope["headers"] = headers
        self.expect_100_continue = expect_100_continue
        super().on_headers_complete()

    def _admit(self) -> bool:
        """Opens a job for the request, if the lane can take it."""
        gateway = self._gateway
        parser = self.parser
        headers = dict(self.headers)
        plan = self._plans.get(plan_key(self.url, headers))
        if plan is None or gateway.traced or parser.get_method() != b"POST" or not _NOT_PLAIN.isdisjoint(headers):
            return False
        if b"host" not in headers or len(headers) < len(self.headers):
            return False  # uvicorn refuses a request with no Host, or with two.
        # While an earlier answer is unfinished or unsent, uvicorn must keep the answers in order.
        cycle = self.cycle
        if (cycle is not None and not cycle.response_complete) or self.flow.write_paused:
            return False
        try:
            size = int(headers.get(b"content-length", 0))
            if size > _MAX_BODY_BYTES:
                return False
            gateway.authorize(headers)
            job = gateway.admit(plan, headers, size, self._reply, id_for(headers, gateway.is_recording))
        except RowcastError, ValueError:
            return False

        self._job = self._receiving = job
        self.cycle = turn = self._turn
        turn.response_complete = False
        turn.keep_alive = parser.should_keep_alive() and job.started < self.deadline
        # HTTP/1.0 can ask for keep-alive by these headers, but uvicorn never grants it.
        if (b"connection" in headers or b"proxy-connection" in headers) and parser.get_http_version() == "1.0":
            turn.keep_alive = False
        self._origin = headers.get(b"origin")
        if self._access_log:
            caller = self._forwarded(headers[b"x-forwarded-for"]) if b"x-forwarded-for" in headers else self.client
            self._to_log = (caller, _request_line(self.url, parser.get_http_version()))
        return True

    def _forwarded(self, forwarded_for: bytes) -> Address | None:
        """The caller, as uvicorn's middleware gives it to the app: only a trusted proxy may name another."""
        if isinstance(self.app, ProxyHeadersMiddleware) and self.client and self.client[0] in self.app.trusted_hosts:
            host, port = self.app.trusted_hosts.get_trusted_client_address(forwarded_for.decode("latin-1"))
            if host:
                return host, port
        return self.client

    def _reply(self, job: Job, output: Output) -> None:
        transport = self.transport
        turn = self._turn
        turn.response_complete = True
        self._active = monotonic()
        if not transport.is_closing():
            plan = job.plan
            made_of = (
                output.status,
                output.media_type,
                output.json_length,
                output.skipped_rows,
                plan.meters,  # It stands for the version and strategy, without keeping the model in memory.
                turn.keep_alive,
                self._origin,
                self.server_state.default_headers,
            )
            if made_of != self._head_made_of:
                self._head = self._new_head(plan, output)
                self._head_made_of = made_of
            content = output.content
            head = self._head
            if job.request_id:
                head = _WITH_ID % (head, job.request_id)
            transport.write(RESPONSE % (head, len(content), content))
            if self._access_log:
                self._access_log.add(*self._to_log, output.status, job.request_id)
            if not turn.keep_alive:
                transport.close()
        if not self.flow.write_paused:
            self._release()
        if self.pipeline or self._caller_has_finished:
            self.on_response_complete()

    def _new_head(self, plan: Plan, output: Output) -> bytes:
        headers = [*self.server_state.default_headers, *reply_headers(output, plan)]
        if cors := self._gateway.cors:
            headers += cors.reply_headers(self._origin)
        if not self._turn.keep_alive and CLOSE not in headers:
            headers.append(CLOSE)
        return response_head(output.status, headers)

    def _release(self) -> None:
        if self._job:
            self._job.release()
            self._job = None

    def _tick(self) -> None:
        super()._tick()
        job = self._receiving
        if job and monotonic() > job.deadline:
            self._receiving = None
            self._turn.keep_alive = False
            self._scheduler.refuse(job, job.stalled())


@lru_cache(maxsize=1024)
def _request_line(url: bytes, http_version: str) -> str:
    path, _, _ = url.partition(b"?")
    return request_line("POST", unquote(path), http_version)


def _is_bare(served: object, app: FastAPI) -> bool:
    """Whether no middleware stands between uvicorn and the endpoint, which the lane would skip."""
    if isinstance(served, ProxyHeadersMiddleware):  # It changes only the caller's address and scheme.
        served = served.app
    is_instrumented = "build_middleware_stack" in vars(app)  # OpenTelemetry's instrumentor attaches itself so.
    return served is app and not app.user_middleware and not is_instrumented
