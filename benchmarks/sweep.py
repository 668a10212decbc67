"""Rows a second for each kind of model, interface and size, to find what is slower than it should be.

One caller sends one request at a time, so the figures for a single row include the caller's own time.
Every answer must match the command line's. Exits with 1 if one does not.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

import polars as pl

import rowcast
from benchmarks import MAX_BYTES, MAX_EXPLAINED_ROWS, formats, markdown, real, stores, tables
from benchmarks.calls import connect
from benchmarks.errors import BenchmarkError
from benchmarks.formats import Format, Question
from benchmarks.processes import SERVER_CORE, pinned, timed
from benchmarks.servers import Server, running

SIZES = (1, 1000, 100_000)
CELL_SECONDS = 0.2
MOST_DICTS = 1000  # Dicts go through JSON, and are not meant for large tables.
SLOW = 3
LEGEND = f"Rows a second. A bold cell is over {SLOW} times slower than the median format, and a blank is past a limit."

FORMATS: dict[str, Format] = {
    "JSON": formats.json,
    "CSV": formats.csv,
    "Arrow": formats.arrow,
    "Parquet": formats.parquet,
    "Protocol": partial(formats.protocol, binary=False),
    "Binary": partial(formats.protocol, binary=True),
}


@dataclass(frozen=True)
class Subject:
    store: Path
    model: str
    strategy: str
    rows: pl.DataFrame


def _built_in() -> Subject:
    return Subject(stores.built_in(), "house-price", "linear", tables.inputs("house-price", max(SIZES)))


def _blend(name: str, make: Callable[[int, int], pl.DataFrame], target: str) -> Subject:
    """The blend, since it is the slowest strategy."""
    return Subject(stores.made_up(name, make(2000, 1), target), name, "blend", make(max(SIZES), 0).drop(target))


def _imported() -> Subject:
    (made_up,) = real.subjects(None)
    return Subject(made_up.imported, "real", "imported", made_up.rows.head(max(SIZES)))


SUBJECTS: dict[str, Callable[[], Subject]] = {
    "numbers": _built_in,
    "wide": partial(_blend, "wide", tables.wide, tables.WIDE_TARGET),
    "text": partial(_blend, "bookings", tables.bookings, tables.BOOKINGS_TARGET),
    "classes": partial(_blend, "species", tables.species, tables.SPECIES_TARGET),
    "imported": _imported,
}


def sweep(subject: Subject) -> Iterator[tuple[int, dict[str, float | None]]]:
    """For each size, the seconds that each interface takes."""
    expected = stores.predictions(subject.store, subject.model, subject.strategy, subject.rows)
    question = Question(subject.model, subject.strategy, subject.rows, expected)
    in_process = partial(rowcast.load(subject.model, store=subject.store).predict, strategy=subject.strategy)
    first = formats.json(question.part(0, 1))
    with (
        running(stores.serve_command(subject.store), first, core=SERVER_CORE) as server,
        rowcast.Client(server.url) as client,
    ):
        through_client = partial(client.predict, subject.model, strategy=subject.strategy)
        for size in SIZES:
            part = question.part(0, size)
            seconds = {name: _time_requests(server, encode, question, size) for name, encode in FORMATS.items()}
            seconds["explain"] = None
            if size <= MAX_EXPLAINED_ROWS:
                seconds["explain"] = _time_requests(server, formats.explain, question, size)
            seconds["Command"] = _time_command(subject, part)
            seconds["pandas"] = _time_calls(in_process, part.rows.to_pandas(), part)
            seconds["polars"] = _time_calls(in_process, part.rows, part)
            seconds["dicts"] = _time_calls(in_process, part.rows.to_dicts(), part) if size <= MOST_DICTS else None
            seconds["Client"] = _time_calls(through_client, part.rows.to_pandas(), part)
            yield size, seconds


def _time_requests(server: Server, encode: Format, question: Question, count: int) -> float | None:
    """The median time of a request, or None if it is past a limit. Small requests take turns among several bodies."""
    bodies = min(32, max(1, 4000 // count))
    calls = [encode(question.part(index * count, count)) for index in range(bodies)]
    if len(calls[0].body) > MAX_BYTES:
        return None
    times: list[float] = []
    with connect(server.port) as connection:
        # A format's first use may import its reader, which is no part of a request's time.
        encode(question.part(0, 1)).send(connection)
        for call in cycle(calls):
            began = time.perf_counter()
            answer = call.send(connection)
            times.append(time.perf_counter() - began)
            if answer.status == 413:
                return None
            if len(times) <= bodies or answer.status != 200:
                call.judge(answer)
            if sum(times) >= CELL_SECONDS:
                break
    return median(times)


def _time_command(subject: Subject, question: Question) -> float:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "rows.csv")
        output = Path(folder, "predictions.csv")
        question.rows.write_csv(source)
        command = stores.predict_command(subject.store, subject.model, subject.strategy, source, output)
        seconds = timed(pinned(command, SERVER_CORE))
        formats.compare(formats.read_csv(output.read_bytes()), question.expected)
    return seconds


def _time_calls(predict: Callable[[Any], Any], table: Any, question: Question) -> float:
    predict(table[:1])
    times: list[float] = []
    while sum(times) < CELL_SECONDS:
        began = time.perf_counter()
        answer = predict(table)
        times.append(time.perf_counter() - began)
    formats.compare(formats.flattened(pl.DataFrame(answer, infer_schema_length=None)), question.expected)
    return median(times)


def _cells(size: int, seconds: dict[str, float | None]) -> list[str]:
    usual = median(each for name in FORMATS if (each := seconds[name]))
    cells = []
    for name, each in seconds.items():
        text = markdown.number(size / each) if each else ""
        cells.append(f"**{text}**" if each and name in FORMATS and each > SLOW * usual else text)
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    lines = []
    try:
        for name in parser.parse_args().only:
            print(f"Measuring {name}", file=sys.stderr)
            for size, seconds in sweep(SUBJECTS[name]()):
                lines.append([name, f"{size:,}", *_cells(size, seconds)])
    except BenchmarkError as error:
        sys.exit(str(error))
    print(markdown.table(["Model", "Rows", *seconds], lines))
    print(f"\n{LEGEND}")


if __name__ == "__main__":
    main()
