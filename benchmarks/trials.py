"""One contender doing one piece of work. It is made ready once, and then takes turns with the others."""

import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from benchmarks import load, stores
from benchmarks.calls import Call, verify
from benchmarks.contenders import Launch
from benchmarks.errors import WrongAnswerError
from benchmarks.processes import LOAD_CORE, SERVER_CORE, Command, pinned, timed
from benchmarks.servers import running

Figures = dict[str, float]  # By unit.
Turn = Callable[[float], Figures]  # It takes the seconds that a load may last.


class Trial(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def is_long(self) -> bool:
        """Whether a turn takes far longer than a load does, so that it gets fewer."""

    def ready(self) -> AbstractContextManager[Turn]: ...


@dataclass(frozen=True)
class Workload:
    """`rows` is the number in each call."""

    calls: Callable[[], list[Call]]
    rows: int = 1
    connections: int = 64


@dataclass(frozen=True)
class Serving:
    label: str
    launch: Callable[[], Launch]
    workload: Workload
    works_afterwards: bool = False  # It is stopped between its turns, so that such work falls into its own.
    is_long = False

    @contextmanager
    def ready(self) -> Iterator[Turn]:
        launch = self.launch()
        calls = self.workload.calls()
        with running(launch.command, calls[0], env=launch.env, core=SERVER_CORE) as server:

            def turn(seconds: float) -> Figures:
                server.process.send_signal(signal.SIGCONT)
                result = load.drive(server.port, calls, connections=self.workload.connections, seconds=seconds)
                # This call waits for those that wrk has left behind, which would otherwise slow the next contender.
                verify(server.port, calls[:1])
                if self.works_afterwards:
                    server.process.send_signal(signal.SIGSTOP)
                if result.failures or not result.rate:
                    # Refusals are quick, so they would improve the latency and hide a fault.
                    raise WrongAnswerError(f"statuses {result.statuses}, {result.socket_errors} socket errors")
                return {"rows/s": result.rate * self.workload.rows, "ms": result.p50_ms, "MB PSS": server.pss_mb()}

            # Checking the numbers during the load would measure the checker.
            load.warm_up(server.port, calls)
            try:
                yield turn
            finally:
                server.process.send_signal(signal.SIGCONT)
            load.warm_up(server.port, calls)


@dataclass(frozen=True)
class Starting:
    label: str
    launch: Callable[[], Launch]
    workload: Workload
    is_long = False

    @contextmanager
    def ready(self) -> Iterator[Turn]:
        launch = self.launch()
        first = self.workload.calls()[0]

        def turn(seconds: float) -> Figures:
            with running(launch.command, first, env=launch.env, core=SERVER_CORE) as server:
                return {"s": server.start_seconds}

        yield turn


@dataclass(frozen=True)
class File:
    """`check` takes the file of answers, and raises WrongAnswerError."""

    path: Path
    rows: int
    check: Callable[[Path], None]


@dataclass(frozen=True)
class Scoring:
    label: str
    command: Callable[[Path, Path], Command]  # It takes the file to read and the file to write.
    file: Callable[[], File]
    is_long = True

    @contextmanager
    def ready(self) -> Iterator[Turn]:
        file = self.file()
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "predictions.csv")
            command = pinned(self.command(file.path, output), SERVER_CORE)
            yield lambda seconds: {"rows/s": file.rows / timed(command)}
            file.check(output)


@dataclass(frozen=True)
class Training:
    label: str
    is_long = True

    @contextmanager
    def ready(self) -> Iterator[Turn]:
        def turn(seconds: float) -> Figures:
            with tempfile.TemporaryDirectory() as store:
                return {"s": timed(pinned([stores.ROWCAST, "train", "--store", store], SERVER_CORE, LOAD_CORE))}

        yield turn
