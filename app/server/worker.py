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
from types import FrameType

import uvicorn

from rowcast.app import logs
from rowcast.app.engine.service import Handler
from rowcast.app.http.application import create_app
from rowcast.app.server.connection import Connection
from rowcast.app.server.fast_lane import FastLane
from rowcast.app.settings import Settings

_LAST_CALL_SECONDS = 0.25  # For connections that were just accepted to send their request.
_CTRL_C_SECONDS = 2


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, handler: Handler) -> None:
        super().__init__(config)
        self._handler = handler
        self._interrupted = False

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == signal.SIGINT and self.should_exit:
            self._give_up()
        self._interrupted |= sig == signal.SIGINT
        self._handler.draining = self.should_exit = True

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._listeners = sockets or []
        await super().startup(sockets)

    async def on_tick(self, counter: int) -> bool:
        # libuv accepts one caller per turn of the loop. With long turns, a probe would wait seconds behind a crowd.
        await self._adopt(self._accept_waiting())
        parent = multiprocessing.parent_process()
        return await super().on_tick(counter) or (parent is not None and not parent.is_alive())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn's own lame duck ends by resetting whoever is connected but not yet heard."""
        logs.log.info("Stopping")
        self._handler.draining = True
        self.server_state.lame_duck = True  # From here every answer closes its connection.
        for connection in list(self.server_state.connections):
            connection.retire(within=0)
        loop = asyncio.get_running_loop()
        end = loop.time() + self._handler.settings.drain_seconds
        while loop.time() < end and not self._interrupted:  # Load balancers need time to see /ready fail.
            await asyncio.sleep(0.05)
            await self.on_tick(0)  # It keeps the Date header current, and callers accepted.

        # A thread, because it must also end an exit that waits for a model which never returns.
        limit = _CTRL_C_SECONDS if self._interrupted else self._handler.settings.shutdown_seconds
        watchdog = threading.Timer(limit, self._give_up)
        watchdog.daemon = True
        watchdog.start()

        waiting = self._accept_waiting()
        for listener, server in zip(self._listeners, self.servers, strict=True):
            server.close()
            listener.close()
        await self._adopt(waiting)
        if self.server_state.connections:
            await asyncio.sleep(_LAST_CALL_SECONDS)
        await super().shutdown()

    def _accept_waiting(self) -> list[socket.socket]:
        callers = []
        for listener in self._listeners:
            with contextlib.suppress(OSError):
                while True:
                    callers.append(listener.accept()[0])
        return callers

    async def _adopt(self, callers: list[socket.socket]) -> None:
        connect = asyncio.get_running_loop().connect_accepted_socket
        await asyncio.gather(*(connect(self._protocol, caller) for caller in callers), return_exceptions=True)

    def _give_up(self) -> None:
        """At once: uvicorn would cancel each request with a traceback, and Python would wait for its threads."""
        logs.log.warning("Stopped with %d connections still open", len(self.server_state.connections))
        os._exit(1)

    def _protocol(self) -> asyncio.Protocol:
        return self.config.http_protocol_class(self.config, self.server_state, self.lifespan.state)  # type: ignore[call-arg]


def create_server(settings: Settings) -> uvicorn.Server:
    app = create_app(settings)
    config = uvicorn.Config(
        app,
        http=FastLane if settings.fast_lane else Connection,
        loop="uvloop",
        ws="none",
        lifespan="on",
        workers=1,
        backlog=4096,
        log_config=None,
        access_log=settings.access_log,
        server_header=False,
        timeout_keep_alive=settings.keep_alive_seconds,
    )
    logging.getLogger("uvicorn.error").setLevel(logging.WARNING)
    gc.freeze()  # What exists by now lives for good, so collections need not visit it.
    gc.enable()
    # While a thread works on a large body, the event loop waits this long for the GIL at every event.
    sys.setswitchinterval(0.0005)
    return _Server(config, app.state.handler)
