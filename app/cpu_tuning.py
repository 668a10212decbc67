"""Fits the native libraries under numpy and polars to this process. Call it before importing them."""

import contextlib
import ctypes
import math
import os
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def available_cpus() -> int:
    # joblib.cpu_count does the same, but importing joblib imports numpy, which then sizes its pool by the host.
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # Cgroups v2, and v1.
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, " ".join(Path("/sys/fs/cgroup", f).read_text() for f in files).split())
            cpus = min(cpus, math.ceil(quota / period)) if quota > 0 else cpus
    return cpus


def tune(processes: int = 1) -> None:
    """Sizes thread pools by the CPUs that are really available, and has glibc reuse the memory of large arrays."""
    # By default it hands each one back to the kernel, and faulting it in again costs more than the arithmetic.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 8 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 32 * 2**20)
    threads = str(max(1, available_cpus() // processes))
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"):
        os.environ.setdefault(variable, threads)
