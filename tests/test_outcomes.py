"""Replaying a record, joining it with outcomes, and training on several tables."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rowcast
from rowcast.models.store.store import Store
from tests import processes
from tests.recorded import record


def flats(count, seed, premium=0):
    random = np.random.default_rng(seed)
    area = random.uniform(25, 140, count).round(3)
    district = random.choice(["Nord", "Süd"], count)
    days = np.datetime64("2024-01-01") + random.integers(300, size=count).astype("m8[D]")
    rent = 10 * area + 150 * (district == "Süd") + premium + random.normal(0, 10, count)
    columns = {"Id": seed * 1000 + np.arange(count), "Area": area, "District": district, "Built": days}
    return pl.DataFrame(columns | {"Rent": rent.round(1)})


def as_json(frame):
    return json.loads(frame.write_json())


@pytest.fixture
def later(workplace):
    """The rows that version 1 has answered, at rents that have since risen."""
    rowcast.train("rent", flats(100, 0), target="Rent", time="none")
    rows = flats(60, 1, premium=200)
    record(workplace / "record", loaded(), as_json(rows.drop("Rent")), keep=["Id"])
    return rows


def loaded(version=None):
    return Store(Path("artifacts")).load("rent", version)


def evaluate(outcomes, on="Id", **options):
    return rowcast.evaluate("rent", "record", outcomes=outcomes, on=on, **options)


def test_the_join_scores_as_the_labelled_table_does_and_counts_what_found_no_partner(later, workplace):
    record(workplace / "record", loaded(), as_json(later[:5].with_columns(Area=1.0)), "2024-04-01", keep=["id", "Rent"])
    record(workplace / "record", loaded(), as_json(later.with_columns(Area=1.0)), "2024-06-01", "page-1", keep=["Id"])
    outcomes = pl.concat([later[:50], later[:3], flats(7, 2)]).select(pl.col("Id").cast(pl.Float64), "Rent", Area=0)
    outcomes.reverse().cast({"Id": pl.Int64}).write_csv("outcomes.csv", separator=";", decimal_comma=True)
    expected = rowcast.evaluate("rent", later[:50]).results
    for source in (outcomes, "outcomes.csv"):
        found = evaluate(source)
        assert [result.scores for result in found.results] == [result.scores for result in expected]
        assert found.notes[0] == (
            "Joined 50 rows by 'Id'. Without a partner: 10 recorded rows and 7 outcomes. "
            "Left out 5 earlier records of the same keys."
        )


def test_outcomes_by_request_need_the_row_where_a_request_had_several(later):
    outcomes = later.select("Rent", request_id=pl.lit("a")).with_row_index("row")
    assert evaluate(outcomes.reverse(), "request_id").results == rowcast.evaluate("rent", later).results
    with pytest.raises(rowcast.RowcastError, match="needs a column `row`"):
        evaluate(outcomes.drop("row").head(1), "request_id")


@pytest.mark.parametrize(
    ("outcomes", "on", "cause"),
    [
        ({"Id": [1000, 1001, 1000], "Rent": [5, 6, 7]}, "Id", "row 1 and row 3 disagree on the outcome of Id '1000'"),
        ({"Id": [5], "Rent": [5]}, "Id", "None of the 60 recorded rows has an outcome"),
        ({"Id": [1000], "Rent": [""]}, "Id", "no row with both a key and an outcome"),
        ({"Id": [1000], "Paid": [5]}, "Id", "has no column 'rent'"),
        ({"Who": [1000], "Rent": [5]}, "Who", "record has no column 'Who'"),
        ({"Id": [1000], "Rent": [5]}, None, "--on COL"),
        ({"Id": [5, 1000], "Rent": ["5", "much"]}, "Id", "row 2, column 'rent'"),
    ],
)
def test_a_bad_join_names_its_cause(later, outcomes, on, cause):
    with pytest.raises(rowcast.RowcastError, match=cause):
        evaluate(pl.DataFrame(outcomes), on)


def test_a_replay_shows_how_the_answers_differ_and_what_would_be_refused(later):
    rowcast.train("rent", later)
    found = rowcast.evaluate("rent", "record")
    changes = rowcast.load("rent", 2).predict(later)["rent"] - rowcast.load("rent", 1).predict(later)["rent"]
    (difference,) = found.differences
    assert (found.rows, difference.version, difference.against, difference.changed) == (60, 2, 1, 1)
    assert difference.numbers.mean == pytest.approx(changes.mean()) == pytest.approx(200, abs=15)
    assert difference.numbers.row == changes.abs().arg_max()
    assert "answers 100.0% of 60 rows differently" in processes.rowcast("evaluate", "rent", "record").stdout

    rowcast.train("rent", later.with_columns(Floor=pl.col("Id") % 7), target="Rent")
    with pytest.raises(rowcast.RowcastError, match="version 3 needs columns that the record lacks: floor"):
        rowcast.evaluate("rent", "record")


def test_a_replay_compares_classes_by_name(workplace):
    rows = flats(100, 0)
    for limit, small in ((60, "small"), (100, "zero")):
        size = pl.when(pl.col("Area") < limit).then(pl.lit(small)).otherwise(pl.lit("tall"))
        rowcast.train("rent", rows.select("Area", "District", Size=size), target="Size", number="Area")
    record(workplace / "record", loaded(), [{"Area": area, "District": "Nord"} for area in (30, 80, 80, 135)])
    (difference,) = rowcast.evaluate("rent", "record").differences
    assert [tuple(vars(switch).values()) for switch in difference.switches] == [
        ("tall", "zero", 2),
        ("small", "zero", 1),
    ]


def test_a_file_in_its_own_dress_and_the_record_train_as_their_rows_in_one_table_do(later, workplace):
    dressed = flats(100, 0).with_columns(pl.col("Built").dt.strftime("%d.%m.%Y")).rename({"Area": "AREA"})
    dressed.write_csv("first.csv", separator=";", decimal_comma=True)
    later.select("Id", "Rent").write_csv("outcomes.csv")
    both = rowcast.train("rent", ["first.csv", "record"], outcomes="outcomes.csv", on="Id", target="Rent", time="none")
    whole = rowcast.train("whole", pl.concat([flats(100, 0), later]), target="Rent", time="none")
    assert both.features == whole.features and both.predict(later).equals(whole.predict(later))
    assert both.predict({"Area": "70,125", "District": "Nord", "Built": "02.03.2024"})["out_of_range"] == []

    assert rowcast.train("artifacts/rent/recipe-2.toml").version == 2  # It finds the same rows again.
    assert str(workplace) not in (workplace / "artifacts/rent/2/manifest.json").read_text()


def test_a_version_is_judged_only_on_recorded_rows_that_it_has_not_learnt_from(later):
    rowcast.train("rent", "record", outcomes=later[::2], on="Id")
    fair = rowcast.evaluate("rent", later[1::2])
    assert [each.verdict for each in fair.comparisons] == ["better"]
    for outcomes in (later, later[1::2]):
        found = evaluate(outcomes)
        assert (found.rows, found.results, found.comparisons) == (30, fair.results, fair.comparisons)
    assert "Left out 30 rows that version 2 has learnt from." in evaluate(later).notes
    assert evaluate(later, version=1).rows == 60

    learnt = evaluate(later[:20:2])
    assert learnt.comparisons == [] and "Version 2 was trained on these very rows" in learnt.notes[1]


def test_neither_the_answer_nor_the_bookkeeping_is_learnt_from(later):
    model = rowcast.train("rent", "record", outcomes=later, on="Id", target="Rent")
    assert list(model.features) == ["area", "district", "built"]
    for options in ({}, {"target": "predicted_rent"}):
        with pytest.raises(rowcast.RowcastError, match="holds what was predicted, and not what happened"):
            rowcast.train("rent", "record", **options)


def test_two_halves_train_as_the_whole_and_a_fault_names_its_file(workplace):
    rows = flats(60, 0)
    rows[:10].write_csv("a.csv")
    rows[10:].write_csv("b.csv")
    whole = rowcast.train("whole", rows, target="Rent")
    assert rowcast.train("rent", ["a.csv", "b.csv"], target="Rent").scores == whole.scores
    rows.with_columns(Area=pl.lit("big")).write_csv("c.csv")
    with pytest.raises(rowcast.RowcastError, match=r"Cannot train on c.csv:\nline 2, column 'area'"):
        rowcast.train("rent", ["a.csv", "c.csv"])
    with pytest.raises(rowcast.RowcastError, match="are for a record folder"):
        rowcast.train("rent", "b.csv", since="7d")
