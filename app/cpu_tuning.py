"""Fits the native libraries under numpy, polars and torch to this process. Call `tune` before importing them."""

import contextlib
import ctypes
import math
import os
from pathlib import Path

# The numbers of mallopt's parameters, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3

# The files that hold a CPU quota and its period, under cgroups v2 and v1.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")


def available_cpus() -> int:
    """The same as `joblib.cpu_count`. Importing that would import numpy, which then sizes its pool by the host."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in _QUOTA_FILES:
        # Where there is no quota, the files are missing, or give it as "max" or -1.
        with contextlib.suppress(OSError, ValueError):
            text = " ".join(Path("/sys/fs/cgroup", file).read_text() for file in files)
            quota, period = map(int, text.split())
            if quota > 0:
                cpus = min(cpus, math.ceil(quota / period))
    return cpus


def tune(processes: int = 1) -> None:
    """Shares the available CPUs out among the thread pools of so many processes, and sets up torch and glibc."""
    threads = max(1, available_cpus() // processes)
    for variable in _THREAD_VARIABLES:
        os.environ.setdefault(variable, str(threads))
    # On CUDA, torch otherwise compiles a kernel for some of our products, which fails where there is no C compiler.
    os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")

    # glibc hands each large array back to the kernel, and faulting it in again costs more than the arithmetic.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 8 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 32 * 2**20)
