"""Times `records` and `drift` on a large record, and counts how often `drift` is right."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import rowcast
from benchmarks import markdown, stores
from benchmarks.calls import Call
from benchmarks.errors import WrongAnswerError
from benchmarks.processes import Command, watched
from benchmarks.servers import running

REQUEST_ROWS = 10_000
WORDS = np.array([f"{first}{second}ing" for first in "bcdfghklmn" for second in "aeiou"])
SHIFTED = ("normal", "skewed", "even", "count")


def made_up(rows: int, seed: int) -> pl.DataFrame:
    """Every kind of column, with rare categories and blanks."""
    random = np.random.default_rng(seed)
    words = [pl.Series(random.choice(WORDS, rows)) for _ in range(5)]
    table = pl.DataFrame(
        {
            "normal": random.normal(size=rows).round(4),
            "skewed": random.lognormal(size=rows).round(4),
            "even": random.uniform(size=rows).round(4),
            "count": random.poisson(2, rows),
            "gappy": pl.Series(np.where(random.random(rows) < 0.3, np.nan, random.normal(size=rows))).fill_nan(None),
            "flag": random.random(rows) < 0.2,
            "colour": random.choice(["red", "green", "blue"], rows, p=[0.6, 0.3, 0.1]),
            "shop": "s" + pl.Series(random.zipf(1.3, rows) % 5000).cast(pl.String),
            "day": np.datetime64("2024-01-01") + random.integers(300, size=rows).astype("m8[D]"),
            "note": pl.select(pl.concat_str(words, separator=" ")).to_series(),
        }
    )
    signal = pl.col("normal") * pl.col("even") + pl.col("skewed").log() + (pl.col("colour") == "red")
    return table.with_columns(y=signal + pl.Series(random.normal(0, 0.3, rows)))


def train(store: Path, rows: int, seed: int) -> None:
    table = made_up(rows, seed)
    rowcast.train("m", table, target="y", category="shop", text="note", store=store, promote=True, force=True)


def large_record(folder: Path, rows: int) -> str:
    """A real server with two workers writes the record, from requests that all differ."""
    store = folder / "store"
    record = folder / "record"
    train(store, 5000, seed=0)
    serve = [*stores.serve_command(store), "--workers", "2", "--record", record]
    with running(serve, Call("/ready")) as server:
        client = rowcast.Client(server.url)
        for index in range(rows // REQUEST_ROWS):
            client.predict("m", made_up(REQUEST_ROWS, seed=index + 1))

    commands: dict[str, Command] = {
        "records, to Parquet": ["records", "m", record, "-o", folder / "all.parquet"],
        "records, to CSV": ["records", "m", record, "-o", folder / "all.csv"],
        "records --where": ["records", "m", record, "--where", "shop=s4999", "-o", folder / "some.csv"],
        "drift, with its report": ["drift", "m", record, "--store", store, "-o", folder / "drift.html"],
    }
    lines = []
    for label, words in commands.items():
        seconds, gigabytes = watched([stores.ROWCAST, *words])
        lines.append([label, f"{seconds:.0f}", f"{gigabytes:.2f}"])
    if pl.scan_parquet(folder / "all.parquet").select(pl.len()).collect().item() != rows:
        raise WrongAnswerError("the record does not hold every row")
    return markdown.table([f"On {rows:,} recorded rows", "Seconds", "GB"], lines)


def alarms(folder: Path) -> str:
    """Each size of training table is drawn afresh several times, since its own chance is part of the test."""
    lines = []
    for training_rows in (300, 5000):
        small, large, found = [], [], []
        for draw in range(4):
            store = folder / f"store-{training_rows}-{draw}"
            seed = training_rows + 1000 * draw
            train(store, training_rows, seed)

            def drifted(table: pl.DataFrame, store: Path = store) -> list[str]:
                return rowcast.drift("m", table, store=store).drifted

            small += [bool(drifted(made_up(500, seed + 1 + run))) for run in range(100)]
            large += [bool(drifted(made_up(500_000, seed + 200 + run))) for run in range(2)]
            for run in range(40):
                table = made_up(500, seed + 300 + run)
                name = SHIFTED[run % len(SHIFTED)]
                found.append(name in drifted(table.with_columns(pl.col(name) + pl.col(name).std() / 2)))
        lines.append([f"{training_rows:,}", *(f"{sum(runs)} of {len(runs)}" for runs in (small, large, found))])
    header = ["Training rows", "False alarms, 500 rows", "False alarms, 500,000", "Half a deviation found, 500 rows"]
    return markdown.table(header, lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.records", description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--only", choices=["size", "alarms"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "alarms":
            print(large_record(Path(folder), options.rows))
        if options.only != "size":
            print(alarms(Path(folder)))


if __name__ == "__main__":
    main()
