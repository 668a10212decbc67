"""One contender doing one piece of work, once. Each trial is a fresh process, alone on the machine."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

import polars as pl

from benchmarks import CACHE, formats, load, stores, tables
from benchmarks.calls import Call
from benchmarks.contenders import Launch
from benchmarks.errors import WrongAnswerError
from benchmarks.processes import LOAD_CORE, SERVER_CORE, Command, pinned, timed
from benchmarks.servers import running

Figures = dict[str, float]  # by unit
FILE_ROWS = 2_000_000


class Trial(Protocol):
    @property
    def label(self) -> str: ...

    def run(self, seconds: int) -> Figures: ...


@dataclass(frozen=True)
class Workload:
    format: formats.Format
    rows: int = 1
    connections: int = 64
    model: str = "house-price"
    strategy: str | None = None  # None is the baseline, asked with no query string as a peer would be


@dataclass(frozen=True)
class Serving:
    label: str
    launch: Callable[[], Launch]
    workload: Workload

    def run(self, seconds: int) -> Figures:
        workload = self.workload
        return serve_and_load(self.launch(), _calls(workload), workload.rows, workload.connections, seconds)


def serve_and_load(launch: Launch, calls: list[Call], rows: int, connections: int, seconds: int) -> Figures:
    """`rows` is the number in each call."""
    with running(launch.command, calls[0], env=launch.env, core=SERVER_CORE) as server:
        result = load.measure(server.port, calls, connections=connections, seconds=seconds)
        if result.failures or not result.rate:
            # Refusals are quick, so they would improve the latency and hide a fault.
            raise WrongAnswerError(f"statuses {result.statuses}, {result.socket_errors} socket errors")
        return {"rows/s": result.rate * rows, "ms": result.p50_ms, "MB PSS": server.pss_mb(), "MB RSS": server.rss_mb()}


@dataclass(frozen=True)
class Starting:
    label: str
    launch: Callable[[], Launch]

    def run(self, seconds: int) -> Figures:
        launch = self.launch()
        first = _calls(Workload(formats.json_array))[0]
        with running(launch.command, first, env=launch.env, core=SERVER_CORE) as server:
            return {"s": server.start_seconds}


@dataclass(frozen=True)
class Scoring:
    label: str
    command: Callable[[Path, Path], Command]

    def run(self, seconds: int) -> Figures:
        source, expected = _file()
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "predictions.csv")
            took = timed(pinned(self.command(source, output), SERVER_CORE))
            actual = pl.read_csv(output, schema_overrides=expected.schema)
        if actual.height != FILE_ROWS or actual.columns != expected.columns:
            raise WrongAnswerError(f"wrote {actual.height} rows of {actual.columns}")
        formats.compare(actual.tail(expected.height), expected.select("price", "out_of_range"))
        return {"rows/s": FILE_ROWS / took}


@dataclass(frozen=True)
class Training:
    label: str

    def run(self, seconds: int) -> Figures:
        with tempfile.TemporaryDirectory() as store:
            return {"s": timed(pinned([stores.ROWCAST, "train", "--store", store], SERVER_CORE, LOAD_CORE))}


def rowcast_scorer(source: Path, output: Path) -> Command:
    return stores.predict_command(stores.baseline(), "house-price", "linear", source, output)


@cache
def _calls(workload: Workload) -> list[Call]:
    count = 128 if workload.rows == 1 else 4
    if workload.strategy is None:
        rows = tables.houses(count * workload.rows)
        expected = stores.predictions(stores.baseline(), workload.model, "linear", rows).select("price")
    else:
        rows = tables.inputs(workload.model, count * workload.rows)
        expected = stores.predictions(stores.built_in(), workload.model, workload.strategy, rows)
    question = formats.Question(workload.model, workload.strategy, rows, expected)
    return [workload.format(question.part(index * workload.rows, workload.rows)) for index in range(count)]


@cache
def _file() -> tuple[Path, pl.DataFrame]:
    """The file to score, and the answers to its last rows."""
    rows = tables.houses(FILE_ROWS)
    path = CACHE / "houses.csv"
    expected = stores.predictions(stores.baseline(), "house-price", "linear", rows.tail(10_000))
    rows.write_csv(path)
    return path, expected
