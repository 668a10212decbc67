"""Rows per second for every model, strategy, way in and size, to find what is slower than it should be.

One caller sends one request at a time, so the figures for a single row include the client's own time.
Every answer must match the command line's. Exits with 1 if one does not.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

from benchmarks import MAX_BYTES, MAX_EXPLAINED_ROWS, MAX_ROWS, formats, stores, tables
from benchmarks.calls import connect
from benchmarks.errors import BenchmarkError
from benchmarks.formats import Format, Question
from benchmarks.grid import COMMAND_LINE, EXPLAIN, LIMIT, Cell, Grid, Speed, report
from benchmarks.processes import SERVER_CORE, pinned, timed
from benchmarks.servers import running

MODELS = stores.STRATEGIES | {"wide": ("linear", "nn")}
FORMATS: dict[str, Format] = {
    "json": formats.json,
    "json-upper": formats.json_upper_case,
    "csv": formats.csv,
    "arrow": formats.arrow,
    "protocol-json": partial(formats.protocol, binary=False),
    "protocol-binary": partial(formats.protocol, binary=True),
    EXPLAIN: formats.explain,
}
WAYS = [*FORMATS, COMMAND_LINE]
SIZES = {"1": 1, "1,000": 1000, "100,000": 100_000}
CELL_SECONDS = 0.2


def sweep(model: str, strategy: str, ways: Sequence[str]) -> Iterator[tuple[Cell, Speed | None]]:
    store = stores.wide() if model == "wide" else stores.built_in()
    rows = tables.inputs(model, MAX_ROWS)
    question = Question(model, strategy, rows, stores.predictions(store, model, strategy, rows))
    with running(stores.serve_command(store), formats.json(question.part(0, 1)), core=SERVER_CORE) as server:
        for way in ways:
            print(f"{model} {strategy}: {way}", file=sys.stderr)
            for size, count in _sizes(way, question).items():
                speed = None
                try:
                    if way == COMMAND_LINE:
                        seconds = _time_command(store, strategy, question.part(0, count))
                    else:
                        seconds = _time_requests(server.port, FORMATS[way], question, count)
                    speed = Speed(count, count / seconds)
                except (BenchmarkError, OSError) as error:
                    print(f"  {count:,} rows: {error}", file=sys.stderr)
                yield Cell(model, strategy, way, size), speed


def _sizes(way: str, question: Question) -> dict[str, int]:
    if way == EXPLAIN:
        return {size: count for size, count in SIZES.items() if count <= MAX_EXPLAINED_ROWS}
    limit = MAX_ROWS
    if way in FORMATS:
        sample = 5000
        bytes_per_row = len(FORMATS[way](question.part(0, sample)).body) / sample
        limit = min(limit, int(0.99 * MAX_BYTES / bytes_per_row))  # rows differ a little in length
    return {size: count for size, count in SIZES.items() if count < limit} | {LIMIT: limit}


def _time_requests(port: int, encode: Format, question: Question, count: int) -> float:
    """The median time of a request. Small requests take turns among several bodies."""
    bodies = min(32, max(1, 4000 // count))
    calls = [encode(question.part(index * count, count)) for index in range(bodies)]
    times: list[float] = []
    with connect(port) as connection:
        # A format's first use may import its reader, which is no part of a request's time.
        encode(question.part(0, 1)).send(connection)
        for call in cycle(calls):
            began = time.perf_counter()
            answer = call.send(connection)
            times.append(time.perf_counter() - began)
            if len(times) <= bodies or answer.status != 200:
                call.judge(answer)
            if sum(times) >= CELL_SECONDS:
                break
    return median(times)


def _time_command(store: Path, strategy: str, question: Question) -> float:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "rows.csv")
        output = Path(folder, "predictions.csv")
        question.rows.write_csv(source)
        seconds = timed(pinned(stores.predict_command(store, question.model, strategy, source, output), SERVER_CORE))
        formats.compare(formats.read_csv(output.read_bytes()), question.expected)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    names = [*MODELS, *WAYS]
    parser.add_argument("--only", nargs="+", choices=names, default=[], metavar="NAME", help=" ".join(names))
    only = parser.parse_args().only
    models = [model for model in MODELS if model in only] or list(MODELS)
    ways = [way for way in WAYS if way in only] or WAYS

    grid: Grid = {}
    try:
        for model in models:
            for strategy in MODELS[model]:
                grid.update(sweep(model, strategy, ways))
    except BenchmarkError as error:
        sys.exit(str(error))
    print(report(grid, [*SIZES, LIMIT], MAX_ROWS))
    return 0 if all(grid.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
