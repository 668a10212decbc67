"""Rows per second of the Python API, on frames of each library and on dicts, beside a scikit-learn pipeline.

Every answer must match the command line's. Exits with 1 if one does not.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import rowcast
from benchmarks import formats, markdown, stores, tables
from benchmarks.calls import Call
from benchmarks.errors import BenchmarkError
from benchmarks.servers import running

SIZES = (1, 1000, 1_000_000)
MOST_DICTS = 1000  # Dicts go through JSON, and are not meant for large tables.
CHECKED_ROWS = 1000
CELL_SECONDS = 0.5
FEWEST_CALLS = 3


@dataclass(frozen=True)
class Way:
    """How some rows are given to which function."""

    convert: Callable[[pl.DataFrame], Any]
    predict: Callable[[Any], Any]
    is_ours: bool = True


def measure(store: Path, name: str, strategy: str) -> list[dict[str, str]]:
    """A line of the table for each size."""
    rows = tables.inputs(name, max(SIZES))
    expected = stores.predictions(store, name, strategy, rows.head(CHECKED_ROWS))
    in_process = partial(rowcast.load(name, store=store).predict, strategy=strategy)
    lines = []
    with running(stores.serve_command(store), Call("/ready")) as server, rowcast.Client(server.url) as client:
        ways = {
            "pandas": Way(pl.DataFrame.to_pandas, in_process),
            "polars": Way(pl.DataFrame.clone, in_process),
            "pyarrow": Way(pl.DataFrame.to_arrow, in_process),
            "dicts": Way(pl.DataFrame.to_dicts, in_process),
            "Client, pandas": Way(pl.DataFrame.to_pandas, partial(client.predict, name, strategy=strategy)),
        }
        if strategy == "linear":
            pipeline = _pipeline(rows.head(CHECKED_ROWS), expected.to_series(0))
            ways["scikit-learn, pandas"] = Way(pl.DataFrame.to_pandas, pipeline.predict, is_ours=False)
        for size in SIZES:
            print(f"{name} {strategy}: {size:,} rows", file=sys.stderr)
            line = {"Model": name, "Strategy": strategy, "Rows": f"{size:,}"}
            for label, way in ways.items():
                if label != "dicts" or size <= MOST_DICTS:
                    line[label] = markdown.number(size / _seconds(way, rows.head(size), expected.head(size)))
            lines.append(line)
    return lines


def _pipeline(rows: pl.DataFrame, target: pl.Series) -> Any:
    """A linear model as scikit-learn's users would build it. It gives a number alone, and checks no ranges."""
    categories = [cells.name for cells in rows if cells.dtype == pl.String]
    encoder = make_column_transformer((OneHotEncoder(), categories), remainder=StandardScaler())
    return make_pipeline(encoder, LinearRegression()).fit(rows.to_pandas(), target.to_numpy())


def _seconds(way: Way, rows: pl.DataFrame, expected: pl.DataFrame) -> float:
    """The median time of a call, after one that warms up and is checked."""
    table = way.convert(rows)
    answer = way.predict(table)
    if way.is_ours:
        formats.compare(_flat(pl.DataFrame(answer[:CHECKED_ROWS], infer_schema_length=None)), expected)
    times: list[float] = []
    while len(times) < FEWEST_CALLS or sum(times) < CELL_SECONDS:
        began = time.perf_counter()
        way.predict(table)
        times.append(time.perf_counter() - began)
    return median(times)


def _flat(answer: pl.DataFrame) -> pl.DataFrame:
    """Answers to dicts hold a list where a table holds text."""
    if answer["out_of_range"].dtype == pl.String:
        return answer
    return answer.with_columns(pl.col("out_of_range").cast(pl.List(pl.String)).list.join(" "))


def main() -> None:
    try:
        lines = [
            *measure(stores.built_in(), "house-price", "linear"),
            *measure(stores.built_in(), "house-price", "nn"),
            *measure(stores.wide(), "wide", "linear"),
        ]
    except BenchmarkError as error:
        sys.exit(str(error))
    header = list(lines[0])
    print(markdown.table(header, [[line.get(heading, "") for heading in header] for line in lines]))


if __name__ == "__main__":
    main()
