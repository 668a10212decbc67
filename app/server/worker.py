"""Runs one worker: uvicorn with our app and protocol, and a shutdown that drops nobody."""

import asyncio
import contextlib
import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from types import FrameType

import numpy as np
import uvicorn

from rowcast.app import logs
from rowcast.app.engine.tally import Tally
from rowcast.app.http.access_log import AccessLog
from rowcast.app.http.application import create_app
from rowcast.app.http.gateway import Gateway
from rowcast.app.server.connection import Connection
from rowcast.app.server.fast_lane import FastLane
from rowcast.app.server.listener import BACKLOG, stop_new_callers
from rowcast.app.settings import Settings

_LAST_CALL_SECONDS = 0.25  # For connections that were just accepted to send their request.
_HANDSHAKE_SECONDS = 0.1  # For callers that had begun to connect to finish doing so.
_CTRL_C_SECONDS = 2


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, gateway: Gateway, is_port_closing: Callable[[], bool]) -> None:
        super().__init__(config)
        self._gateway = gateway
        self._is_port_closing = is_port_closing
        self._interrupted = False

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == signal.SIGINT:
            if self.should_exit:
                self._give_up()
            self._interrupted = True
        self._gateway.draining = True
        self.should_exit = True

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._listeners = sockets or []
        await super().startup(sockets)

    async def on_tick(self, counter: int) -> bool:
        # libuv accepts one caller per turn of the loop. With long turns, a probe would wait seconds behind a crowd.
        await self._adopt(self._accept_waiting())
        should_exit = await super().on_tick(counter)
        supervisor = multiprocessing.parent_process()
        is_orphaned = supervisor is not None and not supervisor.is_alive()
        return should_exit or is_orphaned

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn's own shutdown would reset callers that have connected, but whose request has not yet been read."""
        logs.log.info("Stopping")
        await self._drain()
        self._start_watchdog()
        await self._close_port()
        await super().shutdown()

    async def _drain(self) -> None:
        """Keeps answering while load balancers notice that /ready fails. Ctrl-C cuts this short."""
        self._gateway.draining = True
        self.server_state.lame_duck = True  # From here every answer closes its connection.
        for connection in list(self.server_state.connections):
            connection.retire(within=0)
        loop = asyncio.get_running_loop()
        end = loop.time() + self._gateway.settings.drain_seconds
        while loop.time() < end and not self._interrupted:
            await asyncio.sleep(0.05)
            await self.on_tick(0)  # It keeps the Date header current, and callers accepted.

    def _start_watchdog(self) -> None:
        """It is a thread, so that it can also end an exit that is waiting for a model which never returns."""
        limit = _CTRL_C_SECONDS if self._interrupted else self._gateway.settings.shutdown_seconds
        watchdog = threading.Timer(limit, self._give_up)
        watchdog.daemon = True
        watchdog.start()

    async def _close_port(self) -> None:
        """Callers that the kernel has queued are accepted first, since closing would reset them."""
        if self._is_port_closing():
            for listener in self._listeners:
                stop_new_callers(listener)
            await asyncio.sleep(_HANDSHAKE_SECONDS)
        waiting = self._accept_waiting()
        for listener, server in zip(self._listeners, self.servers, strict=True):
            server.close()
            listener.close()
        await self._adopt(waiting)
        if self.server_state.connections:
            await asyncio.sleep(_LAST_CALL_SECONDS)

    def _accept_waiting(self) -> list[socket.socket]:
        callers = []
        for listener in self._listeners:
            with contextlib.suppress(OSError):  # Accepting fails once nobody else is waiting.
                while True:
                    caller, _ = listener.accept()
                    callers.append(caller)
        return callers

    async def _adopt(self, callers: list[socket.socket]) -> None:
        connect = asyncio.get_running_loop().connect_accepted_socket
        await asyncio.gather(*(connect(self._protocol, caller) for caller in callers), return_exceptions=True)

    def _give_up(self) -> None:
        """Exits at once. uvicorn would cancel each request with a traceback, and Python would wait for its threads."""
        logs.log.warning("Stopped with %d connections still open", len(self.server_state.connections))
        os._exit(1)

    def _protocol(self) -> asyncio.Protocol:
        return self.config.http_protocol_class(self.config, self.server_state, self.lifespan.state)  # type: ignore[call-arg]


def create_server(settings: Settings, tally: Tally, is_port_closing: Callable[[], bool]) -> uvicorn.Server:
    """`is_port_closing` tells whether the whole server is stopping, or only this one of its workers."""
    app = create_app(settings, tally)
    if settings.access_log:
        app.state.gateway.access_log = AccessLog(settings.log_format)
    config = uvicorn.Config(
        app,
        http=FastLane if settings.fast_lane else Connection,
        loop="uvloop",
        ws="none",
        lifespan="on",
        workers=1,
        backlog=BACKLOG,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=settings.keep_alive_seconds,
    )
    logging.getLogger("uvicorn.error").setLevel(logging.WARNING)
    gc.freeze()  # What exists by now lives for good, so collections need not visit it.
    gc.enable()
    # While a thread works on a large body, the event loop waits this long for the GIL at every event.
    sys.setswitchinterval(0.0005)
    # To broadcast, numpy copies any columns that are short enough to share its buffer. That slows 1,000 rows down.
    np.setbufsize(1024)
    return _Server(config, app.state.gateway, is_port_closing)
