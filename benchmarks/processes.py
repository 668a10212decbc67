"""Commands, confined to chosen cores."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.errors import NotInstalledError, ProcessError

Command = Sequence[str | Path]

_CORES = sorted(os.sched_getaffinity(0))
SERVER_CORE = _CORES[0]
LOAD_CORE = _CORES[-1]


def pinned(command: Command, *cores: int) -> Command:
    # taskset acts before the program starts, so thread pools are sized for these cores too.
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Ours, without any setting that would move a contender off its defaults or turn telemetry on."""
    settings = ("ROWCAST_", "MOSEC_", "MLSERVER_", "PYTRITON_", "UVICORN_", "OTEL_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(settings)}
    return inherited | dict(extra or {})


def require(tool: str) -> None:
    if shutil.which(tool) is None:
        raise NotInstalledError(f"{tool} is not on PATH; install it with the system's package manager")


def run(command: Command) -> str:
    """Run to the end and return stdout."""
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, check=False)
    if result.returncode:
        words = " ".join(map(str, command))
        raise ProcessError(f"`{words}` exited with {result.returncode}:\n{result.stderr[-2000:]}")
    return result.stdout


def timed(command: Command) -> float:
    """Run to the end and return the seconds it took."""
    began = time.perf_counter()
    run(command)
    return time.perf_counter() - began


def watched(command: Command) -> tuple[float, float]:
    """The seconds that it takes, and the peak gigabytes of all its processes with shared pages counted once."""
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=log)
        peak = 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_full_info().pss for each in (process, *process.children(True))))
            time.sleep(0.25)
        if process.returncode:
            log.seek(0)
            raise ProcessError(log.read()[-2000:])
        return time.perf_counter() - began, peak / 1e9
