"""Runs one worker: uvicorn with our app and protocol, and a shutdown that drops nobody."""

import asyncio
import contextlib
import gc
import multiprocessing
import signal
import socket
import sys
from types import FrameType

import uvicorn

from app import logs
from app.api import create_app
from app.handler import Handler
from app.lane import FastLane
from app.settings import Settings

_LAST_CALL_SECONDS = 0.25  # For connections that were just accepted to send their request.


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, handler: Handler) -> None:
        super().__init__(config)
        self._handler = handler
        self._interrupted = False

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._handler.draining = True
        self._interrupted |= sig == signal.SIGINT
        super().handle_exit(sig, frame)

    async def on_tick(self, counter: int) -> bool:
        parent = multiprocessing.parent_process()
        return await super().on_tick(counter) or (parent is not None and not parent.is_alive())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn's own lame duck ends by resetting whoever is connected but not yet heard."""
        logs.log.info("Stopping")
        self.server_state.lame_duck = True  # From here every answer closes its connection.
        for connection in list(self.server_state.connections):
            connection.retire(within=0)
        loop = asyncio.get_running_loop()
        end = loop.time() + self._handler.settings.drain_seconds
        while loop.time() < end and not self._interrupted:  # Load balancers need time to see /ready fail.
            await asyncio.sleep(0.05)

        waiting = []
        for listener, server in zip(sockets or [], self.servers, strict=True):
            with contextlib.suppress(OSError):
                while True:
                    waiting.append(listener.accept()[0])
            server.close()
            listener.close()
        for caller in waiting:
            with contextlib.suppress(OSError):
                await loop.connect_accepted_socket(self._protocol, caller)
        if self.server_state.connections:
            await asyncio.sleep(_LAST_CALL_SECONDS)
        await super().shutdown()

    def _protocol(self) -> asyncio.Protocol:
        return self.config.http_protocol_class(self.config, self.server_state, self.lifespan.state)  # type: ignore[call-arg]


def create_server(settings: Settings) -> uvicorn.Server:
    app = create_app(settings)
    config = uvicorn.Config(
        app,
        http=FastLane if settings.fast_lane else "httptools",
        loop="uvloop",
        ws="none",
        lifespan="on",
        workers=1,
        backlog=4096,
        log_config=None,
        access_log=settings.access_log,
        server_header=False,
        timeout_keep_alive=settings.keep_alive_seconds,
        timeout_graceful_shutdown=settings.shutdown_seconds,
    )
    gc.freeze()  # What exists by now lives for good, so collections need not visit it.
    # While a thread works on a large body, the event loop waits this long for the GIL at every event.
    sys.setswitchinterval(0.0005)
    return _Server(config, app.state.handler)
