"""Holds torch to one thread, so that a fit repeats exactly."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from rowcast.training.processes import one_thread


@contextmanager
def one_torch_thread() -> Iterator[None]:
    threads_before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with one_thread():  # It reaches only the libraries that are loaded, and torch has brought more.
            yield
    finally:
        torch.set_num_threads(threads_before)
