"""Runs fits side by side, and leaves the calling process as it found it."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any, TypeVar

import joblib
import torch
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")


def side_by_side(work: Callable[..., Result], calls: Iterable[tuple[Any, ...]], jobs: int) -> Iterator[Result]:
    """The result of `work` for each tuple of arguments, in order. `jobs` is the processes, or -1 for one per core.

    Any thread may call it.
    """
    # Ctrl-C reaches the workers too, and each would print a traceback. They inherit this thread's blocked
    # signals, so only the caller is interrupted, and joblib then ends them quietly.
    resource_tracker.ensure_running()  # If joblib started the tracker, that would lift the block.
    blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        parallel = joblib.Parallel(jobs, return_as="generator", batch_size=1)
        results: Iterator[Result] = parallel(joblib.delayed(work)(*arguments) for arguments in calls)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)
    return results


@contextmanager
def one_thread() -> Iterator[None]:
    """With one thread, sums are taken in one order, so a fit repeats exactly. Other fits fill the other cores."""
    threads_before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads_before)
