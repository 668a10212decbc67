"""Seeded rows to send: varied, so that no cache or branch predictor can flatter a figure."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import ROOT

DATA = ROOT / "training" / "data"
WIDE_TARGET = "spend"
BOOKINGS_TARGET = "rate"
SPECIES_TARGET = "species"
_WISHES = ("late arrival", "quiet room please", "needs a cot", "sea view if possible", "suite with a balcony")


def boston() -> pl.DataFrame:
    """What the baseline was trained on: its 13 features, in its order."""
    return pl.read_csv(DATA / "boston.csv", infer_schema_length=None).rename(str.lower).drop("medv")


def houses(rows: int) -> pl.DataFrame:
    return _vary(boston(), rows, exact={"chas", "rad"})


def irises(rows: int) -> pl.DataFrame:
    source = pl.read_csv(DATA / "iris.csv").drop("Id", "Species")
    source.columns = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
    return _vary(source, rows, exact=set())


def wide(rows: int, seed: int = 0) -> pl.DataFrame:
    """A user's table: 32 numbers, 8 categories of 3 to 24 levels, and a target that depends on them."""
    random = np.random.default_rng(seed)
    numbers = random.normal(50, 10, (32, rows)).round(2)
    levels = [random.integers(count, size=rows) for count in range(3, 25, 3)]
    target = np.linspace(0, 1, 32) @ numbers + numbers[0] * numbers[1] / 10 + 3 * np.sum(levels, axis=0)
    return pl.DataFrame(
        {f"amount_{index}": column for index, column in enumerate(numbers)}
        | {f"group_{index}": "level-" + pl.Series(codes).cast(pl.String) for index, codes in enumerate(levels)}
        | {WIDE_TARGET: random.normal(target, 5).round(2)}
    )


def bookings(rows: int, seed: int = 0) -> pl.DataFrame:
    """A user's table with every kind of column: a date, text, small and large categories, counts and blanks."""
    random = np.random.default_rng(seed)
    day = random.integers(730, size=rows)
    nights = random.integers(1, 15, size=rows)
    lead = random.exponential(60, rows).round()
    agent = random.zipf(1.3, rows) % 120
    levels = [random.integers(count, size=rows) for count in (3, 4, 5, 9, 11, 90)]
    counts = random.poisson(1, (12, rows))
    wish = random.integers(len(_WISHES), size=rows)
    season = 40 * np.sin(day * 2 * np.pi / 365)
    rate = 120 + season * (1 + levels[0] / 2) + 15 * (day % 7 > 4) - np.sqrt(lead) + agent % 7 * 3 + 6 * wish - nights
    notes = [f"{_WISHES[index]}, guest {number}" for index, number in zip(wish, random.permutation(rows), strict=True)]
    return pl.DataFrame(
        {
            "arrival": (np.datetime64("2023-01-01") + day.astype("timedelta64[D]")).astype(str),
            "note": notes,
            "nights": nights,
            "lead": pl.Series(np.where(random.random(rows) < 0.05, np.nan, lead), nan_to_null=True),
            "agent": "agent_" + pl.Series(agent).cast(pl.String),
        }
        | {f"kind_{index}": "kind_" + pl.Series(codes).cast(pl.String) for index, codes in enumerate(levels)}
        | {f"count_{index}": column for index, column in enumerate(counts)}
        | {BOOKINGS_TARGET: random.normal(rate + 4 * counts[0] * counts[1], 10).round(2)}
    )


def species(rows: int, seed: int = 0) -> pl.DataFrame:
    """A user's table with 30 classes, each round its own point among ten numbers."""
    centres = np.random.default_rng(0).normal(size=(30, 10))
    random = np.random.default_rng(seed)
    classes = random.integers(len(centres), size=rows)
    numbers = random.normal(centres[classes], 0.8).round(3)
    columns = {f"measure_{index}": column for index, column in enumerate(numbers.T)}
    return pl.DataFrame(columns | {SPECIES_TARGET: "species_" + pl.Series(classes).cast(pl.String)})


def inputs(model: str, rows: int) -> pl.DataFrame:
    """Exactly the features of a built-in's default recipe, in their order."""
    return houses(rows).drop("b") if model == "house-price" else irises(rows)


def split(table: Path, folder: Path, last_fifth: bool) -> tuple[Path, Path]:
    """A CSV file's rows to learn from and to test on, as two files in the folder. No cell is changed."""
    heading = table.read_text("utf-8").partition("\n")[0]
    rows = pl.read_csv(table, infer_schema=False, separator=max(",;\t", key=heading.count))
    index = np.arange(rows.height)
    is_held = pl.Series(index >= int(0.8 * rows.height) if last_fifth else index % 5 == 4)
    rows.filter(~is_held).write_csv(folder / "train.csv")
    rows.filter(is_held).write_csv(folder / "test.csv")
    return folder / "train.csv", folder / "test.csv"


def _vary(source: pl.DataFrame, rows: int, exact: set[str]) -> pl.DataFrame:
    """Real rows, each value shrunk by up to 3%: all stay valid, and a few fall outside the training range."""
    random = np.random.default_rng(0)
    drawn = source.cast(pl.Float64)[random.integers(source.height, size=rows)]
    return drawn.with_columns(
        (drawn[name] * pl.Series(random.uniform(0.97, 1, rows))).round_sig_figs(4)
        for name in drawn.columns
        if name not in exact
    )
