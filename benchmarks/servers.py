"""A server as a real process on a free loopback port."""

import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

import psutil

from benchmarks.calls import HOST, Call, connect
from benchmarks.errors import ProcessError
from benchmarks.processes import Command, environment, pinned

START_TIMEOUT = 60
STOP_TIMEOUT = 15


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int
    log: Path
    start_seconds: float

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def tree(self) -> list[psutil.Process]:
        return _tree(self.process)

    def pss_mb(self) -> float:
        """Memory of the whole process tree, with shared pages counted once.

        rowcast maps the same numpy as this process, and the kernel would bill us for half of it. A peer
        gets no such discount, so libraries from our environment count in full.
        """
        pss: dict[str, int] = defaultdict(int)
        rss: dict[str, int] = defaultdict(int)
        for process in self.tree():
            for mapping in process.memory_maps():
                pss[mapping.path] += mapping.pss
                if mapping.path.startswith(sys.prefix):
                    rss[mapping.path] = max(rss[mapping.path], mapping.rss)
        return sum(max(size, rss[path]) for path, size in pss.items()) / 1e6

    def rss_mb(self) -> float:
        """Resident memory of the largest process, which is the worker."""
        return float(max(process.memory_info().rss for process in self.tree())) / 1e6


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(
    command: Command,
    first: Call,
    *,
    env: Mapping[str, str] | None = None,
    core: int | None = None,
    port: int | None = None,
) -> Iterator[Server]:
    """Run `command --port N` from its first right answer to `first` until the block ends."""
    port = port or free_port()
    command = [*command, "--port", str(port)]
    if core is not None:
        command = pinned(command, core)
    # Output goes to a file, because a pipe that nobody reads would stall the server when it fills.
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "server.log")).open("wb") as output:
        began = time.perf_counter()
        process = subprocess.Popen(command, env=environment(env), stdout=output, stderr=output)
        try:
            answered = _await_answer(process, port, first, log)
            yield Server(process, port, log, answered - began)
        finally:
            _stop(process)


def _await_answer(process: subprocess.Popen[bytes], port: int, call: Call, log: Path) -> float:
    deadline = time.monotonic() + START_TIMEOUT
    last = "no connection"
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError, HTTPException), connect(port) as connection:
            answer = call.send(connection)
            answered = time.perf_counter()
            # Some servers listen before their model is loaded, so only a 200 is final.
            if answer.status == 200:
                call.judge(answer)
                return answered
            last = f"{answer.status} {answer.body[:300]!r}"
        time.sleep(0.002)
    raise ProcessError(f"the server never answered {call.path} ({last}):\n{log.read_text()[-2000:]}")


def _tree(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    root = psutil.Process(process.pid)
    return [root, *root.children(recursive=True)]


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is not None:
        return
    # Listed first: once their parent has gone, children can no longer be traced to it.
    tree = _tree(process)
    process.send_signal(signal.SIGINT)  # after SIGTERM, rowcast would wait for a load balancer to notice
    with suppress(subprocess.TimeoutExpired):
        process.wait(STOP_TIMEOUT)
    for survivor in tree:
        with suppress(psutil.NoSuchProcess):
            survivor.kill()
    process.wait()
