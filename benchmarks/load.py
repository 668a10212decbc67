"""Keep-alive load from wrk, on a core of its own."""

import math
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from benchmarks.calls import HOST, Call, verify
from benchmarks.errors import ProcessError
from benchmarks.processes import LOAD_CORE, Command, pinned, require

SCRIPT = Path(__file__).with_suffix(".lua")
WARM_UP_SECONDS = 0.3


@dataclass(frozen=True)
class Load:
    seconds: float
    statuses: dict[int, int]
    socket_errors: int
    p50_ms: float
    p99_ms: float

    @property
    def rate(self) -> float:
        """Answers of 200 per second."""
        return self.statuses.get(200, 0) / self.seconds

    @property
    def failures(self) -> int:
        return self.socket_errors + sum(count for status, count in self.statuses.items() if status != 200)


def drive(port: int, calls: Sequence[Call], *, connections: int, seconds: float) -> Load:
    """Cycle through `calls`, looking only at statuses."""
    require("wrk")
    with tempfile.NamedTemporaryFile() as file:
        for call in calls:
            request = _on_the_wire(call, port)
            file.write(b"%d\n%b" % (len(request), request))
        file.flush()
        command: Command = [
            *("wrk", "--threads=1", f"--connections={connections}", f"--duration={math.ceil(seconds)}s"),
            *("--timeout=30s", f"--script={SCRIPT}", f"http://{HOST}:{port}", "--", file.name),
        ]
        with subprocess.Popen(pinned(command, LOAD_CORE), stdout=subprocess.PIPE, text=True) as wrk:
            if seconds % 1:
                # wrk counts in whole seconds, but stops and reports when it is interrupted.
                time.sleep(seconds)
                wrk.send_signal(signal.SIGINT)
            report, _ = wrk.communicate()
    if wrk.returncode:
        raise ProcessError(f"wrk exited with {wrk.returncode}")
    return msgspec.json.decode(report.splitlines()[-1], type=Load)


def warm_up(port: int, calls: Sequence[Call]) -> None:
    """Sends the calls for a moment, and checks every answer's numbers."""
    warm = time.monotonic() + WARM_UP_SECONDS
    while time.monotonic() < warm:
        verify(port, calls)


def _on_the_wire(call: Call, port: int) -> bytes:
    headers = {"Host": f"{HOST}:{port}", "Content-Length": len(call.body), **call.headers}
    lines = [f"{call.method} {call.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + call.body
