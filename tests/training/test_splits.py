"""Scores that hold for later rows and for new customers."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rowcast
from rowcast.models.store.store import Store
from rowcast.models.tables.labelled import Labelled
from rowcast.training import headings
from rowcast.training.splits import Splitter

ROWS = 400
RANDOM = np.random.default_rng(0)
DAYS = [date(2022, 1, 1) + timedelta(day) for day in range(ROWS)]
SIZE = RANDOM.normal(size=ROWS)
STEADY = 3 * SIZE + RANDOM.normal(size=ROWS)
SHUFFLED = RANDOM.permutation(ROWS)


def trained(workplace, table, **options):
    rowcast.train("m", pl.DataFrame(table), target="y", promote=True, force=True, **options)
    return Store(workplace / "artifacts").manifest("m")


@pytest.mark.parametrize(
    ("heading", "order", "is_axis"),
    [
        ("reading", np.arange(ROWS), True),
        ("reading", np.arange(ROWS)[::-1], True),
        ("Order date", SHUFFLED, True),
        ("timestamp", SHUFFLED, True),
        ("hired", SHUFFLED, False),
        ("Date of birth", SHUFFLED, False),
        ("Date of birth", np.arange(ROWS), False),
        ("last_review", SHUFFLED, False),
    ],
)
def test_a_date_is_the_time_axis_by_its_order_or_its_name(workplace, heading, order, is_axis):
    manifest = trained(workplace, pl.DataFrame({heading: DAYS, "size": SIZE, "y": STEADY})[order])
    assert manifest.recipe["time"] == (heading if is_axis else None)
    assert ("forward in time" in manifest.scoring) == is_axis
    assert any("--time none" in note for note in manifest.notes) == is_axis
    assert (manifest.rows, manifest.cautions) == (ROWS, ())


def test_options_overrule_the_split_and_a_dropped_date_still_orders_the_rows(workplace):
    table = {"date": DAYS, "year": [day.year + day.month / 100 for day in DAYS], "size": SIZE, "y": STEADY}
    assert "cross-validation" in trained(workplace, table, time="none").scoring
    assert "by 'year'" in trained(workplace, table, time="year").scoring
    assert "by 'date'" in trained(workplace, table, drop="date").scoring
    rowcast.train("m", pl.DataFrame(table)[:300], promote=True, force=True)
    assert "by 'date'" in Store(workplace / "artifacts").manifest("m").scoring


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"time": "dat"}, "is not a column"),
        ({"time": "kind"}, "must hold dates or numbers"),
        ({"time": "y"}, "is the target"),
        ({"time": "same"}, "no two different times"),
        ({"group": "kind"}, "too few for folds"),
    ],
)
def test_a_split_that_cannot_work_says_why(workplace, options, says):
    with pytest.raises(rowcast.RowcastError, match=says):
        trained(workplace, {"kind": ["a", "b"] * (ROWS // 2), "same": 1, "size": SIZE, "y": STEADY}, **options)


def test_a_date_that_may_order_the_rows_is_named_if_later_rows_do_clearly_worse(workplace):
    bent = STEADY + 0.2 * np.abs(np.arange(ROWS) - 320)
    manifest = trained(workplace, pl.DataFrame({"last_review": DAYS, "size": SIZE, "y": bent})[SHUFFLED])
    assert manifest.recipe["time"] is None
    assert "--time 'last_review'" in manifest.cautions[0]


@pytest.mark.parametrize("ids", [np.arange(150) + 5000, [f"C-{number}" for number in range(150)]])
def test_a_constant_for_each_customer_cannot_be_predicted_for_a_new_one(workplace, ids):
    random = np.random.default_rng(1)
    own = {"customer_id": ids, "age": random.uniform(20, 80, 150), "y": random.normal(size=150)}
    visits = pl.concat([pl.DataFrame(own)] * 4).with_columns(spend=random.normal(size=600))
    manifest = trained(workplace, visits)
    assert [feature.name for feature in manifest.features] == ["age", "spend"]
    assert abs(manifest.scores[manifest.default_strategy]["r2"]) < 0.1
    assert trained(workplace, visits, group="none").scores["linear"]["r2"] > 0.9


@pytest.mark.parametrize(("heading", "values"), [("shop_code", 100), ("postcode", 100), ("shop_id", 12)])
def test_a_code_or_an_id_with_many_rows_is_a_feature(workplace, heading, values):
    manifest = trained(workplace, {heading: 1000 + SHUFFLED % values, "size": SIZE, "y": STEADY})
    assert (manifest.recipe["group"], len(manifest.features)) == (None, 2)


def test_time_wins_over_groups(workplace):
    recipe = trained(workplace, {"date": DAYS, "user_id": SHUFFLED % 100, "size": SIZE, "y": STEADY}).recipe
    assert (recipe["time"], recipe["group"]) == ("date", None)


def test_the_published_model_learns_from_the_newest_rows(tmp_path):
    jumps = np.where(np.arange(ROWS) >= 370, 50, 0)
    table = pl.DataFrame({"date": DAYS, "size": SIZE, "y": STEADY + jumps})
    model = rowcast.train("m", table, target="y", store=tmp_path)
    assert model.predict({"date": DAYS[-1], "size": 0}, "trees")["y"] > 40
    assert model.predict({"date": DAYS[-1], "size": 0}, "nn")["y"] > 25


@given(st.lists(st.integers(-1, 30), min_size=20, max_size=80).filter(lambda keys: len(set(keys)) > 5))
def test_no_row_is_scored_by_a_fit_that_saw_its_time_a_later_one_or_its_group(keys):
    keys = np.array(keys)
    rows = Labelled(np.zeros((len(keys), 1)), np.zeros(len(keys)), None)
    times = np.where(keys < 0, -np.inf, keys)
    by_time = Splitter(times=times)
    for kept, scored in [*by_time.folds(rows), by_time.holdout(len(keys), 0.2)]:
        assert times[kept].max() < times[scored].min()
    assert times[by_time.order(len(keys))[0]] == times[by_time.sample(len(keys), 6)].max() == times.max()
    by_group = Splitter(groups=keys + 1)
    for kept, scored in [*by_group.folds(rows), by_group.holdout(len(keys), 0.2)]:
        assert len(scored) and set(keys[kept]).isdisjoint(keys[scored])


@pytest.mark.parametrize("heading", ["Date", "Order Date", "created_at", "date_of_sale", "datetime", "Sold on"])
def test_names_of_a_rows_own_date(heading):
    assert headings.names_own_moment(heading)
    assert not headings.names_own_moment(f"birth {heading}")
