"""Drift is found where there is some, and seldom where there is none."""

import json
import subprocess

import numpy as np
import polars as pl
import pytest

import rowcast
from rowcast.models.drift.gauges import Shares
from rowcast.models.store.store import Store
from tests import processes
from tests.recorded import record
from tests.samples import FLOWER

WORDS = np.array([f"{first}{second}ing" for first in "bcdfgh" for second in "aeiou"])
NUMBERS = ["normal", "skewed", "even", "count"]


def rows(count, seed):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "normal": random.normal(size=count),
            "skewed": random.lognormal(size=count),
            "even": random.uniform(size=count),
            "count": random.poisson(2, count) / 10,
            "gappy": np.where(random.random(count) < 0.3, np.nan, random.normal(size=count)),
            "flag": random.random(count) < 0.2,
            "colour": random.choice(["red", "<b>green</b>", "blue"], count, p=[0.6, 0.3, 0.1]),
            "shop": np.char.add("s", (random.zipf(1.3, count) % 5000).astype(str)),
            "day": np.datetime64("2024-01-01") + random.integers(300, size=count).astype("m8[D]"),
            "note": [" ".join(words) for words in random.choice(WORDS, (count, 5))],
        }
    )
    return frame.with_columns(y=pl.col("normal") + pl.col("even") + random.normal(size=count))


@pytest.fixture
def model(workplace):
    return rowcast.train("m", rows(400, 0), target="y", category="shop", text="note", time="none")


def drifted(frame):
    return rowcast.drift("m", frame).drifted


def test_rows_like_trainings_seldom_drift_however_many_they_are(model):
    alarms = [drifted(rows(500, seed)) for seed in range(1, 41)]
    assert sum(map(bool, alarms)) <= 2
    assert drifted(rows(100_000, 99)) == []


@pytest.mark.parametrize("direction", [1, -1])
def test_half_a_standard_deviation_is_found_in_500_rows(model, direction):
    for seed, name in enumerate(NUMBERS, 1):
        frame = rows(500, seed)
        found = rowcast.drift("m", frame.with_columns(pl.col(name) + direction * frame[name].std() / 2))
        assert found.drifted == [name]
        assert ("higher" if direction > 0 else "lower") in found.features[seed - 1].change


def test_each_kind_of_change_is_named(model):
    half = pl.int_range(pl.len()) % 2 == 0
    frame = rows(500, 1).with_columns(
        pl.col("normal") * 2,
        pl.col("gappy").fill_nan(0.1),
        pl.when(half).then(None).otherwise("even").alias("even"),
        pl.when(half).then(pl.lit("blue")).otherwise("colour").alias("colour"),
        pl.when(half).then(pl.lit("new")).otherwise("shop").alias("shop"),
        pl.col("note").str.replace_all("[a-z]+ing", "quack"),
        flag=half,
    )
    found = rowcast.drift("m", frame)
    changes = {shift.name: shift.change for shift in found.features if shift.drifted}
    assert changes.pop("normal").endswith("spread differently") and changes.pop("gappy").startswith("fewer blanks")
    assert changes == {
        "even": "more blanks",
        "flag": "more 'yes'",
        "colour": "more 'blue'",
        "shop": "unseen categories",
        "note": "other words",
    }
    assert found.features[2].blank == 0.5


def test_neither_later_dates_nor_float32_are_drift(model):
    frame = rows(500, 1).with_columns(pl.col("day") + pl.duration(days=400), pl.col(NUMBERS).cast(pl.Float32))
    found = rowcast.drift("m", frame)
    assert found.drifted == [] and found.features[8].unseen == 1 and not found.prediction.drifted


def test_a_record_shows_when_the_drift_began(model, workplace):
    loaded = Store(workplace / "artifacts").load("m")
    for day in range(1, 7):
        frame = rows(300, day).with_columns(pl.col("normal") + (day > 4), colour=pl.lit("<b>green</b>"))
        record(workplace / "record", loaded, json.loads(frame.write_json()), f"2024-05-0{day}T12:00")
    record(workplace / "record", loaded, json.loads(frame.write_json()), "2024-05-01T12:00", "page-1")

    def run(*words):
        return subprocess.run([processes.ROWCAST, "drift", "m", "record", *words], capture_output=True, text=True)

    done = run("--json", "-o", "drift.html")
    found = json.loads(done.stdout)
    assert (done.returncode, found["rows"], found["drifted"]) == (3, 1800, ["colour", "normal"])
    assert [period["features"][0]["drifted"] for period in found["periods"]] == [False] * 4 + [True] * 2
    assert [period["prediction"]["change"] for period in found["periods"][4:]] == ["higher"] * 2
    page = (workplace / "drift.html").read_text()
    assert "&lt;b&gt;green" in page and "<b>green" not in page and page.count("<img") >= 11
    record(workplace / "record", loaded, json.loads(rows(20_000, 9).write_json()), "2024-05-01T12:00")
    assert "since 2024-05-06T12:00:00 alone have drifted in normal" in rowcast.drift("m", "record").notes[0]
    assert "Drifted: colour." in run("--since", "2024-05-02", "--until", "2024-05-04").stderr


def test_a_version_of_format_1_is_compared_by_its_ranges_and_told_so():
    store = processes.ROOT / "tests/models/released/format-1"
    usual = rowcast.drift("iris-price", pl.DataFrame([FLOWER] * 200), store=store)
    assert usual.drifted == [] and usual.prediction is None and "format 1" in usual.notes[0]
    huge = pl.DataFrame([FLOWER | {"petal_length": 15.0}] * 200)
    assert rowcast.drift("iris-price", huge, store=store).drifted == ["petal_length"]


def test_rows_that_would_be_refused_are_counted_and_a_missing_column_is_named(model):
    frame = rows(200, 1)
    found = rowcast.drift("m", frame.with_columns(even=pl.lit("secret")))
    assert found.drifted == ["even"] and "would refuse 200 rows" in found.notes[0] and "secret" not in found.notes[0]
    with pytest.raises(rowcast.RowcastError, match="'even': Required, but missing"):
        drifted(frame.drop("even"))
    with pytest.raises(rowcast.RowcastError, match="no rows to compare"):
        drifted(frame.clear())
    with pytest.raises(rowcast.RowcastError, match=r"name an \.html file"):
        rowcast.drift("m", frame, output="rows.csv")


def test_the_many_rare_categories_of_a_small_table_seldom_drift():
    random = np.random.default_rng(0)
    alarms = 0
    for _ in range(300):
        shops, counts = np.unique(random.zipf(1.3, 300) % 5000, return_counts=True)
        order = random.permutation(len(shops))
        gauge = Shares(counts[order].tolist(), [None] * len(shops))
        later = (random.zipf(1.3, 500) % 5000)[:, None] == shops[order]
        found = gauge.bins(np.nonzero(later)[1].astype(float), None)
        alarms += gauge.gap(np.bincount(found, minlength=len(gauge.expected)), 1).chance < 0.001
    assert alarms <= 6
