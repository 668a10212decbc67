"""`rowcast serve`: opens the port, and keeps the workers running.

uvicorn's supervisor cannot run our server class, keeps the port open while its workers drain, and kills a
worker that holds the GIL for 5 s; hence this one.
"""

import contextlib
import gc
import multiprocessing
import os
import resource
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
from rowcast.app.settings import Settings
from rowcast.models import device
from rowcast.models.errors import RefusedError, RowcastError

_RESTART_SECONDS = 1
_OPEN_FILES = 65536


def serve(settings: Settings) -> None:
    logs.configure(settings)
    _allow_many_connections()
    if settings.workers == 1:
        from rowcast.app.server.worker import create_server

        create_server(settings).run([_listen(settings)])
        return
    gc.enable()
    Registry(settings.model_copy(update={"device": "cpu"}))  # What would stop every worker is said once, here.
    device.resolve(settings.device)
    with tempfile.TemporaryDirectory(prefix="rowcast-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        _supervise(settings, _listen(settings))


def _listen(settings: Settings) -> socket.socket:
    host, port = settings.host, settings.port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]  # The rest repeats the address.
        raise RefusedError(f"Cannot listen on {host} port {port}: {reason}. Choose another --host or --port.") from None
    listener.setblocking(False)
    port = listener.getsockname()[1]
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # Browsers refuse "every interface".
    logs.log.info("Serving %s on %s (try it at %s/docs)", settings.store, _url(host, port), _url(reachable, port))
    return listener


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _allow_many_connections() -> None:
    """At the usual soft limit of 1,024 open files, further callers would be reset."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _start_worker(settings: Settings, listener: socket.socket) -> BaseProcess:
    """With Ctrl-C blocked, which would otherwise end its imports with a traceback."""
    worker = multiprocessing.get_context("spawn").Process(target=_work, args=(settings, listener))
    resource_tracker.ensure_running()  # Left to `start`, this would lift the block.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    worker.start()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    return worker


def _work(settings: Settings, listener: socket.socket) -> None:
    os.setpgrp()  # Ctrl-C then reaches a worker once, through the supervisor; twice would force it out.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # So it may still write to the terminal.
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


def _supervise(settings: Settings, listener: socket.socket) -> None:
    workers: list[BaseProcess] = []
    stop_signals: list[int] = []
    woken, wake = socket.socketpair()

    def on_signal(number: int, _: FrameType | None) -> None:
        stop_signals.append(number)
        wake.send(b".")

    signal.signal(signal.SIGINT, on_signal)
    signal.signal(signal.SIGTERM, on_signal)
    while not stop_signals:
        while len(workers) < settings.workers:
            workers.append(_start_worker(settings, listener))
        ended = wait([woken, *(worker.sentinel for worker in workers)])
        for worker in [worker for worker in workers if worker.sentinel in ended]:
            worker.join()
            workers.remove(worker)
            logs.log.warning("Worker %s ended with status %s", worker.pid, worker.exitcode)
            if (worker.exitcode or 0) > 0:  # It could not start, so do not spin.
                wait([woken], _RESTART_SECONDS)

    listener.close()  # Or the kernel would queue callers that no worker is left to accept.
    deadline = time.monotonic() + settings.drain_seconds + settings.shutdown_seconds + 2
    while workers := [worker for worker in workers if worker.is_alive()]:
        if woken in wait([woken, *(worker.sentinel for worker in workers)], deadline - time.monotonic()):
            woken.recv(1)
            number = stop_signals.pop(0)
        elif time.monotonic() >= deadline:
            number = signal.SIGKILL
        else:
            continue
        for worker in workers:
            if worker.pid:
                os.kill(worker.pid, number)
