"""Trains made-up tables at the ends of what rowcast takes, and prints the time and the memory of all its processes."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import markdown, stores
from benchmarks.processes import watched


def made_up(rows: int, numbers: int = 0, categories: tuple[int, ...] = (), classes: int = 0) -> pl.DataFrame:
    random = np.random.default_rng(0)
    x = random.normal(size=(numbers, rows)).round(3)
    y = random.normal(size=rows) + np.sin(2 * x[:5]).sum(axis=0) + x[:5].sum(axis=0)
    columns = {f"x{index}": pl.Series(column) for index, column in enumerate(x)}
    for index, count in enumerate(categories):
        codes = random.integers(count, size=rows)
        columns[f"c{index}"] = "c" + pl.Series(codes).cast(pl.String)
        y += random.normal(size=count)[codes]
    if classes:
        return pl.DataFrame(columns | {"y": "k" + pl.Series(y.argsort().argsort() * classes // rows).cast(pl.String)})
    return pl.DataFrame(columns | {"y": pl.Series(y.round(3))})


SHAPES: dict[str, tuple[str, Callable[[], pl.DataFrame]]] = {
    "tiny": ("20 rows", lambda: made_up(20, 3, (3,))),
    "categories": ("200,000 rows of ten columns of 100 categories", lambda: made_up(200_000, 0, (100,) * 10)),
    "codes": ("500,000 rows, one column of 100,000 categories", lambda: made_up(500_000, 4, (100_000,))),
    "classes": ("20,000 rows of 100 classes", lambda: made_up(20_000, 10, (10,), classes=100)),
    "wide": ("2,000 rows of 3,000 columns", lambda: made_up(2000, 3000)),
    "long": ("2 million rows of 12 columns", lambda: made_up(2_000_000, 10, (10, 1000))),
}


def measure(table: pl.DataFrame) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        table.write_csv(path := Path(folder, "table.csv"))
        return watched([stores.ROWCAST, "train", "m", "--data", path, "--target", "y", "--store", folder])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=list(SHAPES))
    rows = []
    for name in parser.parse_args().only:
        label, make = SHAPES[name]
        seconds, gigabytes = measure(make())
        rows.append([label, f"{seconds:.0f}", f"{gigabytes:.1f}"])
    print(markdown.table(["Table", "Seconds", "GB"], rows))


if __name__ == "__main__":
    main()
