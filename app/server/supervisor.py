"""`rowcast serve`: opens the port, and keeps the workers running.

uvicorn's own supervisor would not do. It cannot run our server class, it keeps the port open while its workers
drain, and it kills a worker that holds the GIL for 5 s.
"""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import time
from multiprocessing import reduction, resource_tracker
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from types import FrameType
from typing import Any

from rowcast.app import cpu_tuning, logs
from rowcast.app.engine.registry import Registry
from rowcast.app.engine.tally import Tally, new_page
from rowcast.app.server.listener import allow_many_connections, listen
from rowcast.app.settings import Settings
from rowcast.models import device
from rowcast.models.errors import RowcastError
from rowcast.models.recording.folder import make_root

_RESTART_SECONDS = 1
_GRACE_SECONDS = 2  # A worker gets this long, beyond its own limits, before it is killed.


def serve(settings: Settings) -> None:
    """Serves until it is told to stop. A single worker runs in this very process."""
    logs.configure(settings)
    allow_many_connections()
    if settings.workers == 1:
        from rowcast.app.server.worker import create_server

        server = create_server(settings, Tally(), is_port_closing=lambda: True)
        server.run([listen(settings)])
        return

    gc.enable()
    # A bad store, device or record folder would stop every worker, so it is found out and said once, here.
    Registry(settings.model_copy(update={"device": "cpu"}), Tally())
    device.resolve(settings.device)
    if settings.record:
        make_root(settings.record)
    _Supervisor(settings, listen(settings)).run()


class _Inherited:
    """A file descriptor that arrives in a new worker as its own descriptor of the same file."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def __reduce__(self) -> tuple[Any, ...]:
        return _detach, (reduction.DupFd(self._descriptor),)


def _detach(duplicate: Any) -> Any:
    return duplicate.detach()


class _Supervisor:
    def __init__(self, settings: Settings, listener: socket.socket) -> None:
        self._settings = settings
        self._listener = listener
        self._pages = [new_page() for _ in range(settings.workers)]
        self._workers: dict[int, BaseProcess] = {}  # By the page that each counts its metrics in.
        # Workers see this pipe close when the whole server stops, even if that is because this process is killed.
        self._stopping, self._running = multiprocessing.Pipe(duplex=False)
        self._stop_signals: list[int] = []
        # A signal's handler writes a byte to one end, which ends any wait on the other.
        self._woken, self._wake = socket.socketpair()

    def run(self) -> None:
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGTERM, self._on_signal)
        while not self._stop_signals:
            for page in self._pages:
                if page not in self._workers:
                    self._workers[page] = self._start_worker(page)
            self._reap()
        self._running.close()
        self._listener.close()  # Otherwise the kernel would queue callers that no worker is left to accept.
        self._stop_workers()

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        self._stop_signals.append(number)
        self._wake.send(b".")

    def _start_worker(self, own_page: int) -> BaseProcess:
        """It starts with Ctrl-C blocked, which would otherwise end its imports with a traceback."""
        other_pages = [page for page in self._pages if page != own_page]
        pages = [_Inherited(page) for page in (own_page, *other_pages)]
        arguments = (self._settings, self._listener, pages, self._stopping)
        worker = multiprocessing.get_context("spawn").Process(target=_work, args=arguments)
        resource_tracker.ensure_running()  # If `start` had to start the tracker, that would lift the block.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        worker.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        return worker

    def _wait(self, seconds: float | None = None) -> list[object]:
        """Waits for a signal or for a worker to end, and returns what is ready."""
        sentinels = [worker.sentinel for worker in self._workers.values()]
        return list(wait([self._woken, *sentinels], seconds))

    def _reap(self) -> None:
        ready = self._wait()
        ended = [page for page, worker in self._workers.items() if worker.sentinel in ready]
        for page in ended:
            worker = self._workers.pop(page)
            worker.join()
            logs.log.warning("Worker %s ended with status %s", worker.pid, worker.exitcode)
            # A status above 0 means that it could not start, and starting another at once would only spin.
            if worker.exitcode and worker.exitcode > 0:
                wait([self._woken], _RESTART_SECONDS)

    def _stop_workers(self) -> None:
        """Passes each signal on, and kills whoever outlasts the time for draining and shutting down."""
        settings = self._settings
        deadline = time.monotonic() + settings.drain_seconds + settings.shutdown_seconds + _GRACE_SECONDS
        while True:
            self._workers = {page: worker for page, worker in self._workers.items() if worker.is_alive()}
            if not self._workers:
                return
            if self._woken in self._wait(deadline - time.monotonic()):
                self._woken.recv(1)
                self._signal_workers(self._stop_signals.pop(0))
            elif time.monotonic() >= deadline:
                self._signal_workers(signal.SIGKILL)

    def _signal_workers(self, number: int) -> None:
        for worker in self._workers.values():
            if worker.pid:
                os.kill(worker.pid, number)


def _work(settings: Settings, listener: socket.socket, pages: list[int], stopping: Connection) -> None:
    """A worker process's whole life."""
    # In a group of its own, it gets a Ctrl-C only once, from the supervisor. A second would force it out.
    os.setpgrp()
    # That group is in the background, where writing to the terminal could otherwise stop it.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    cpu_tuning.tune(settings.workers)
    logs.configure(settings)
    from rowcast.app.server.worker import create_server

    try:
        create_server(settings, Tally(pages), is_port_closing=stopping.poll).run([listener])
    except RowcastError as error:
        logs.log.error("%s", error)
        sys.exit(1)
