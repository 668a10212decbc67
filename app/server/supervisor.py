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
import tempfile
import time
from multiprocessing import resource_tracker
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from types import FrameType

from rowcast.app import cpu_tuning, logs
from rowcast.app.engine.registry import Registry
from rowcast.app.server.listener import allow_many_connections, listen
from rowcast.app.settings import Settings
from rowcast.models import device
from rowcast.models.errors import RowcastError

_RESTART_SECONDS = 1
_GRACE_SECONDS = 2  # A worker gets this long, beyond its own limits, before it is killed.


def serve(settings: Settings) -> None:
    """Serves until it is told to stop. A single worker runs in this very process."""
    logs.configure(settings)
    allow_many_connections()
    if settings.workers == 1:
        from rowcast.app.server.worker import create_server

        create_server(settings).run([listen(settings)])
        return

    gc.enable()
    # A bad store or device would stop every worker, so it is found out and said once, here.
    Registry(settings.model_copy(update={"device": "cpu"}))
    device.resolve(settings.device)
    with tempfile.TemporaryDirectory(prefix="rowcast-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        _Supervisor(settings, listen(settings)).run()


class _Supervisor:
    def __init__(self, settings: Settings, listener: socket.socket) -> None:
        self._settings = settings
        self._listener = listener
        self._workers: list[BaseProcess] = []
        self._stop_signals: list[int] = []
        # A signal's handler writes a byte to one end, which ends any wait on the other.
        self._woken, self._wake = socket.socketpair()

    def run(self) -> None:
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGTERM, self._on_signal)
        while not self._stop_signals:
            while len(self._workers) < self._settings.workers:
                self._workers.append(self._start_worker())
            self._reap()
        self._listener.close()  # Otherwise the kernel would queue callers that no worker is left to accept.
        self._stop_workers()

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        self._stop_signals.append(number)
        self._wake.send(b".")

    def _start_worker(self) -> BaseProcess:
        """It starts with Ctrl-C blocked, which would otherwise end its imports with a traceback."""
        worker = multiprocessing.get_context("spawn").Process(target=_work, args=(self._settings, self._listener))
        resource_tracker.ensure_running()  # If `start` had to start the tracker, that would lift the block.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        worker.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        return worker

    def _wait(self, seconds: float | None = None) -> list[object]:
        """Waits for a signal or for a worker to end, and returns what is ready."""
        sentinels = [worker.sentinel for worker in self._workers]
        return list(wait([self._woken, *sentinels], seconds))

    def _reap(self) -> None:
        ready = self._wait()
        ended = [worker for worker in self._workers if worker.sentinel in ready]
        for worker in ended:
            worker.join()
            self._workers.remove(worker)
            logs.log.warning("Worker %s ended with status %s", worker.pid, worker.exitcode)
            # A status above 0 means that it could not start, and starting another at once would only spin.
            if worker.exitcode and worker.exitcode > 0:
                wait([self._woken], _RESTART_SECONDS)

    def _stop_workers(self) -> None:
        """Passes each signal on, and kills whoever outlasts the time for draining and shutting down."""
        settings = self._settings
        deadline = time.monotonic() + settings.drain_seconds + settings.shutdown_seconds + _GRACE_SECONDS
        while True:
            self._workers = [worker for worker in self._workers if worker.is_alive()]
            if not self._workers:
                return
            if self._woken in self._wait(deadline - time.monotonic()):
                self._woken.recv(1)
                self._signal_workers(self._stop_signals.pop(0))
            elif time.monotonic() >= deadline:
                self._signal_workers(signal.SIGKILL)

    def _signal_workers(self, number: int) -> None:
        for worker in self._workers:
            if worker.pid:
                os.kill(worker.pid, number)


def _work(settings: Settings, listener: socket.socket) -> None:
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
        create_server(settings).run([listener])
    except RowcastError as error:
        logs.log.error("%s", error)
        sys.exit(1)
