"""Intervals where they are hardest to keep."""

from unittest.mock import patch

import numpy as np
import polars as pl
import pytest

import rowcast
from rowcast.training.intervals import fit_widths


def flats(seed, rows, districts, effects):
    random = np.random.default_rng(seed)
    area = random.uniform(30, 150, rows)
    district = random.choice(districts, rows)
    age = random.uniform(0, 50, rows)
    rent = 1000 + 10 * area - 2 * age + effects[district] + random.normal(0, 30, rows)
    return pl.DataFrame({"area": area, "age": age, "district": [f"d{code}" for code in district], "rent": rent})


EFFECTS = np.random.default_rng(3).normal(0, 150, 500)
KNOWN = np.arange(12)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with patch("rowcast.training.report.draft", return_value=""):
        return rowcast.train("m", flats(0, 1500, KNOWN, EFFECTS), target="rent", store=tmp_path_factory.mktemp("store"))


def covered_and_width(model, table, strategy=None):
    answers = model.predict(table, strategy)
    covered = table["rent"].is_between(answers["rent_low"], answers["rent_high"]).mean()
    return covered, (answers["rent_high"] - answers["rent_low"]).mean()


@pytest.mark.parametrize("strategy", ["blend", "trees", "nn", "linear"])
def test_what_training_never_saw_widens_the_interval_enough(model, strategy):
    usual = flats(1, 3000, KNOWN, EFFECTS)
    covered, usual_width = covered_and_width(model, usual, strategy)
    assert covered == pytest.approx(0.9, abs=0.05 if strategy == "trees" else 0.03)  # Trees vary most from fit to fit.
    assert model.scores[strategy]["coverage"] == pytest.approx(0.9, abs=0.03)

    unseen = flats(2, 3000, np.arange(12, 500), EFFECTS)
    blank = usual.with_columns(area=pl.lit(None, pl.Float64))
    beyond = usual.with_columns(pl.col("area") + 100, pl.col("rent") + 1000)
    for table in (unseen, blank, beyond):
        covered, width = covered_and_width(model, table, strategy)
        assert covered >= 0.85
        assert width > 2 * usual_width
    minor_blank = usual.with_columns(age=pl.lit(None, pl.Float64))
    assert usual_width < covered_and_width(model, minor_blank, strategy)[1] < 2 * usual_width


def test_blanks_that_training_saw_get_their_own_width(workplace):
    def with_blanks(table):
        return table.with_columns(area=pl.when(pl.int_range(pl.len()) % 5 > 0).then("area"))

    model = rowcast.train("m", with_blanks(flats(0, 2000, KNOWN, EFFECTS)), target="rent")
    new = with_blanks(flats(1, 10_000, KNOWN, EFFECTS))
    for rows in (new.drop_nulls(), new.filter(pl.col("area").is_null())):
        assert 0.85 <= covered_and_width(model, rows)[0] <= 0.95


def test_a_row_gets_the_same_interval_alone_and_among_others(model):
    table = flats(4, 300, np.arange(16), EFFECTS).with_columns(pl.col("area") * 1.2)
    alone = [model.predict(row)["rent_high"] for row in table.drop("rent").to_dicts()]
    assert model.predict(table)["rent_high"].to_list() == pytest.approx(alone, rel=1e-5)


def test_the_dearest_of_a_long_tail_are_covered():
    random = np.random.default_rng(0)
    predicted = random.lognormal(12, 0.7, 103_000)
    actual = predicted * (1 + 0.15 * random.normal(size=len(predicted)))
    interval = fit_widths(predicted[:3000], actual[:3000])
    covered = np.abs(actual - predicted) <= np.interp(predicted, interval.knots, interval.half_widths)
    assert covered[predicted > np.quantile(predicted, 0.98)].mean() > 0.85
    assert covered[predicted < np.quantile(predicted, 0.02)].mean() > 0.85
