"""The fast lane: uvicorn's HTTP protocol, answering plain prediction requests without an ASGI task.

It takes only requests whose plan the service already holds, so FastAPI has routed the same URL before.
Everything else, and anything that would be refused unread, goes to uvicorn untouched.
"""

import asyncio
from time import monotonic
from typing import Any

from fastapi import FastAPI
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from rowcast.app.engine.job import Job
from rowcast.app.engine.plan import Plan
from rowcast.app.formats.base import Output
from rowcast.app.http.access_log import AccessLog, Address
from rowcast.app.http.replies import CLOSE, reply_headers
from rowcast.app.http.request_ids import REQUEST_ID, id_for
from rowcast.app.server.connection import RESPONSE, Connection, response_head
from rowcast.app.server.heads import Head, KnownHeads, logged_line, plain_head
from rowcast.models.errors import RowcastError

_SHORT_BYTES = 4096
_WITH_ID = b"%s" + REQUEST_ID + b": %s\r\n"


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
        self._known_heads: KnownHeads = self.app_state.setdefault("known_heads", KnownHeads())
        self._is_between_requests = True
        self._parsed: Head | None = None  # The last request's, if the lane took it.
        self._job: Job | None = None  # It is held from `admit` until its reply has left the write buffer.
        self._receiving: Job | None = None  # The same job, while its body is arriving.
        self._refusal: Output | None = None  # The reply to a body that found no room halfway.
        self._head = b""  # The last reply's head, which the next one usually shares.
        self._head_made_of: object = None

    def data_received(self, data: bytes | memoryview) -> None:
        """Callers send the same heads again and again. A known one that comes with just its body skips the parser."""
        if not self._is_between_requests or self._refused or len(data) > _SHORT_BYTES:
            super().data_received(data)
            return
        head_bytes, _, body = bytes(data).partition(b"\r\n\r\n")
        head, own_id = self._known_heads.find(head_bytes)
        if head and head.body_size == len(body) and (job := self._admit(head, own_id)):
            if self.timeout_keep_alive_task:
                self._unset_keepalive_if_required()
            self._receiving = job
            self.on_body(body)
            self.on_message_complete()
            return

        self._parsed = None
        super().data_received(data)
        if self._parsed and self._parsed.body_size == len(body) and self._is_between_requests:
            self._known_heads.add(head_bytes, self._parsed)

    def on_message_begin(self) -> None:
        """uvicorn's own also builds the ASGI scope. That is put off until a request is known to need one."""
        self.url = b""
        self.headers = []
        self.expect_100_continue = False
        self._head_bytes = 0
        self._is_between_requests = False

    def on_headers_complete(self) -> None:
        head = plain_head(self.parser, self.url, self.headers) if self._is_open else None
        if head and self._is_authorized(head):
            self._receiving = self._admit(head, head.headers.get(REQUEST_ID))
        self._parsed = head if self._receiving else None
        if self._receiving is None:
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
        self._is_between_requests = True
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

    def _is_authorized(self, head: Head) -> bool:
        try:
            self._gateway.authorize(head.headers)
        except RowcastError:
            return False
        return True

    def _admit(self, head: Head, own_id: bytes | None) -> Job | None:
        """Opens a job for the request, if the lane can take it now."""
        gateway = self._gateway
        plan = self._plans.get(head.plan_key)
        # A request that is pipelined behind the connection's last gets no answer, so it must leave no record.
        if plan is None or gateway.traced or self.transport.is_closing():
            return None
        # While an earlier answer is unfinished or unsent, uvicorn must keep the answers in order.
        cycle = self.cycle
        if (cycle is not None and not cycle.response_complete) or self.flow.write_paused:
            return None
        try:
            job = gateway.admit(plan, head.headers, head.body_size, self._reply, id_for(own_id, gateway.is_recording))
        except RowcastError:
            return None

        self._job = job
        self._request = head
        self.cycle = turn = self._turn
        turn.response_complete = False
        turn.keep_alive = head.keep_alive and job.started < self.deadline
        return job

    def _log(self, access_log: AccessLog, job: Job, output: Output) -> None:
        request = self._request
        forwarded_for = request.headers.get(b"x-forwarded-for")
        caller = self._forwarded(forwarded_for) if forwarded_for else self.client
        access_log.add(caller, logged_line(request.url, request.http_version), output.status, job.request_id)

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
                self._request.headers.get(b"origin"),
                self.server_state.default_headers,
            )
            if made_of != self._head_made_of:
                self._head = self._new_head(plan, output)
                self._head_made_of = made_of
            content = output.content
            head = self._head
            if job.request_id:
                head = _WITH_ID % (head, job.request_id)
            if len(content) <= _SHORT_BYTES:
                transport.write(RESPONSE % (head, len(content), content))
            else:
                transport.writelines([RESPONSE % (head, len(content), b""), content])
            if self._access_log:
                self._log(self._access_log, job, output)
            if not turn.keep_alive:
                transport.close()
        if not self.flow.write_paused:
            self._release()
        if self.pipeline or self._caller_has_finished:
            self.on_response_complete()

    def _new_head(self, plan: Plan, output: Output) -> bytes:
        headers = [*self.server_state.default_headers, *reply_headers(output, plan)]
        if cors := self._gateway.cors:
            headers += cors.reply_headers(self._request.headers.get(b"origin"))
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


def _is_bare(served: object, app: FastAPI) -> bool:
    """Whether no middleware stands between uvicorn and the endpoint, which the lane would skip."""
    if isinstance(served, ProxyHeadersMiddleware):  # It changes only the caller's address and scheme.
        served = served.app
    is_instrumented = "build_middleware_stack" in vars(app)  # OpenTelemetry's instrumentor attaches itself so.
    return served is app and not app.user_middleware and not is_instrumented
