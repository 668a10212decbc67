"""Features that restate the target, and those that only look so."""

import numpy as np
import polars as pl
import pytest

import rowcast

ROWS = 1000
RANDOM = np.random.default_rng(0)
AREA = RANDOM.integers(30, 200, ROWS)
PRICE = (AREA * 3000 + RANDOM.normal(0, 30_000, ROWS)).round(2)
FAILED = RANDOM.random(ROWS) < 0.3
RESULT = np.where(FAILED, "fail", "pass")
RARE = np.where(np.arange(ROWS) < 4, "fraud", "fine")
YEARS = RANDOM.integers(1700, 2020, ROWS)


def trained(column, target, **options):
    return rowcast.train("m", pl.DataFrame({"area": AREA, "other": column, "y": target}), target="y", **options)


@pytest.mark.parametrize(
    ("column", "target", "option"),
    [
        (np.where(FAILED, "closed", "open"), RESULT, "category"),
        (FAILED.astype(int), RESULT, "number"),
        ([f"{year}{result.upper()}" for year, result in zip(YEARS, RESULT, strict=True)], RESULT, "category"),
        ([f"Visit {number} was a {result} today" for number, result in enumerate(RESULT)], RESULT, "text"),
        (PRICE, PRICE, "number"),
        (PRICE.round(-3), PRICE, "number"),
        ((PRICE / 1000).round(1), PRICE, "number"),
        (PRICE // 1000, PRICE, "number"),
        (PRICE * 100, PRICE.round(), "number"),
    ],
)
def test_a_leak_is_left_out_and_named_with_the_option_that_brings_it_back(workplace, column, target, option):
    model = trained(column, target)
    assert model.features == ["area"]
    assert any("'other' as a leak" in note and f"--{option} other" in note for note in model.notes)
    assert trained(column, target, **{option: "other"}).features == ["area", "other"]


@pytest.mark.parametrize(
    ("column", "target"),
    [
        (np.where(FAILED ^ (np.arange(ROWS) < 20), "closed", "open"), RESULT),
        (FAILED * 3 + RANDOM.random(ROWS), RESULT),
        (RANDOM.choice(["a", "b"], ROWS), RARE),
        (PRICE * RANDOM.normal(1, 0.02, ROWS), PRICE),
        (AREA % 20, AREA % 20 + RANDOM.normal(0, 0.1, ROWS)),
        (FAILED.astype(int), RANDOM.random(ROWS)),
    ],
)
def test_a_feature_that_is_only_strong_stays(workplace, column, target):
    assert trained(column, target).features == ["area", "other"]


def test_the_last_feature_stays_and_a_score_that_is_too_good_is_called_so(workplace):
    only = rowcast.train("only", pl.DataFrame({"copy": PRICE, "y": PRICE}), target="y")
    assert "too good to be true. It comes from copy." in only.notes[-1]
    assert "It comes from other." in trained(PRICE * 1.19, PRICE).notes[-1]


def test_a_recipe_is_taken_at_its_word(workplace):
    trained(RANDOM.normal(size=ROWS), PRICE)
    again = rowcast.train("m", pl.DataFrame({"area": AREA, "other": PRICE, "y": PRICE}))
    assert again.features == ["area", "other"]
