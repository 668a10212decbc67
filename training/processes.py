"""Runs fits side by side, and leaves the calling process as it found it."""

import atexit
import gc
import importlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from rowcast.models.errors import RefusedError

_WATCH_SECONDS = 0.2


def side_by_side[Result](work: Callable[..., Result], calls: Iterable[tuple[Any, ...]], jobs: int) -> Iterator[Result]:
    """The result of `work` for each tuple of arguments, in order. `jobs` is the processes, or -1 for one per core.

    Any thread may call it.
    """
    # Ctrl-C reaches the workers too, and each would print a traceback. They inherit this thread's blocked
    # signals, so only the caller is interrupted, and joblib then ends them quietly.
    resource_tracker.ensure_running()  # If joblib started the tracker, that would lift the block.
    blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        parallel = joblib.Parallel(
            jobs, return_as="generator", batch_size=1, initializer=_start_worker, initargs=[os.getpid()]
        )
        results: Iterator[Result] = parallel(joblib.delayed(work)(*arguments) for arguments in calls)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)
    try:
        yield from results
    except BrokenExecutor, MemoryError:
        raise RefusedError(
            "A training process was killed or ran out of memory, and nothing was stored. Free some memory, or use "
            "fewer processes with LOKY_MAX_CPU_COUNT=1."
        ) from None


def _start_worker(parent: int) -> None:
    _end_with(parent)
    # Were torch loaded by a later fit, joblib would take the growth for a leak, and start the worker again.
    gc.disable()  # Imports make no garbage, and collecting during them is a sixth of their time.
    importlib.import_module("torch")
    gc.freeze()
    gc.enable()


def _end_with(parent: int) -> None:
    """Has a worker end as soon as its parent has, however that came about. joblib's would work on for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    # The parent waits for its workers to end, and their last collection would go through all of torch's objects.
    atexit.register(gc.freeze)


@contextmanager
def one_thread() -> Iterator[None]:
    """With one thread, sums are taken in one order, so a fit repeats exactly. Other fits fill the other cores."""
    with threadpool_limits(1):
        yield
