"""Sizes native thread pools by the CPUs that this process may really use. Call it before importing numpy."""

import contextlib
import math
import os
from pathlib import Path


def available_cpus() -> int:
    # joblib.cpu_count does the same, but importing joblib imports numpy, which then sizes its pool by the host.
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # Cgroups v2, and v1.
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, " ".join(Path("/sys/fs/cgroup", f).read_text() for f in files).split())
            cpus = min(cpus, math.ceil(quota / period)) if quota > 0 else cpus
    return cpus


def limit_threads(processes: int = 1) -> None:
    threads = str(max(1, available_cpus() // processes))
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"):
        os.environ.setdefault(variable, threads)
