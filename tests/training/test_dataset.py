import numpy as np
import polars as pl
import pytest

from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.files import read_whole
from rowcast.models.tables.table import from_frame
from rowcast.training.dataset import read_table, to_dataset
from rowcast.training.infer_recipe import Choices, infer_recipe
from rowcast.training.recipe import built_in, with_paths
from rowcast.training.summary import background, describe
from tests.samples import IRIS


def cycle(*cells, rows=60):
    return [cells[i % len(cells)] for i in range(rows)]


def dataset(**columns):
    frame = pl.DataFrame({"size": cycle("1.5", "2.5", "4"), "y": cycle("1", "2", "3", "4", "5")} | columns)
    table = from_frame(frame, Matcher([]))
    return to_dataset(infer_recipe("test", table, Choices("y")), table)


def test_blanks_make_a_feature_optional_and_are_reported():
    found = dataset(age=cycle("1", "2", "", "NA", "?", "NaN"), town=cycle("Aix", "Bonn", ""))
    assert [feature.optional for feature in found.features] == [False, True, True]
    assert np.isnan(found.rows.x).sum(axis=0).tolist() == [0, 40, 20]
    assert found.rows.notes[-1].text.endswith(": age (40), town (20).")


@pytest.mark.parametrize("answers", [("1", "2", "3"), ("0", "1", "0"), ("no", "yes", "no")])
@pytest.mark.parametrize("blank", ["", "NA", "?", "nan", "-", "None"])
def test_rows_without_a_target_are_dropped_and_counted(answers, blank):
    found = dataset(y=cycle(*answers, blank))
    assert len(found.rows) == 45 and blank not in found.target.classes
    assert list(map(str, found.rows.notes)) == ["Dropped 15 rows with no y."]


@pytest.mark.parametrize(
    ("columns", "categories"),
    [
        ({"c": cycle("ZA", "NA", "BW"), "age": cycle("1", "2", "NA")}, ("BW", "NA", "ZA")),
        ({"c": cycle("Europe", "NA", "Asia")}, ("Asia", "Europe", "NA")),
        ({"c": cycle("male", "NA", "female"), "age": cycle("1", "2", "NA")}, ("female", "male")),
        ({"c": cycle("010", "7", "007")}, ("007", "7", "010")),
        ({"c": cycle("Süd", " Su\u0308d ", "None")}, ("None", "Süd")),
    ],
)
def test_categories(columns, categories):
    assert dataset(**columns).features[1].categories == categories


def test_words_that_differ_by_case_are_one_but_codes_are_not():
    found = dataset(y=cycle("AA", "Aa", "cat", "cat", "Cat"))
    assert found.target.classes == ("AA", "Aa", "cat")
    merged, apart = found.rows.notes
    assert "count as one" in merged.text and merged.sample == "(Such as 'Cat'.)"
    assert "count as different" in apart.text and apart.sample == "(Such as 'AA', 'Aa'.)"


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        (cycle("1", "2", "3", rows=19) + [""] * 41, "Too few rows: the table has 19 rows that have a y"),
        (cycle("cat"), "y has only one class"),
        (cycle("7"), "y has only one value"),
        ([f"name {i}" for i in range(60)], "60 different values in 60 rows"),
    ],
)
def test_refusals(answers, said):
    with pytest.raises(InvalidInputError, match=said):
        dataset(y=answers)


def test_the_hash_is_of_the_rows_and_not_of_how_they_were_saved(flats, tmp_path):
    def sha256(path):
        table = read_whole(path, Matcher([Column(name="rent")]))
        return to_dataset(infer_recipe("rent", table, Choices("rent")), table).sha256()

    frame = pl.read_csv(flats, null_values="NA")
    frame.write_csv(tmp_path / "european.csv", separator=";", decimal_comma=True, include_bom=True)
    frame.with_columns(pl.col("Age").fill_null(np.nan)).write_parquet(tmp_path / "numpy.parquet")
    frame[1:].write_csv(tmp_path / "fewer.csv")
    assert sha256(tmp_path / "european.csv") == sha256(tmp_path / "numpy.parquet") == sha256(flats)
    assert sha256(tmp_path / "fewer.csv") != sha256(flats)


def test_a_price_is_derived_only_where_the_table_has_none(tmp_path):
    recipe = built_in("iris-price")
    derived = to_dataset(recipe, read_table(recipe)).rows
    assert derived.values[0] == pytest.approx(5.1 + 0.2 + 7) and "derived" in derived.notes[0].text

    pl.read_csv(IRIS).with_columns(Price=pl.col("Id") * 2).write_csv(path := tmp_path / "priced.csv")
    own = to_dataset(recipe, read_table(with_paths(recipe, lambda _: str(path)))).rows
    assert own.values[:2].tolist() == [2, 4] and not own.notes


def test_features_are_described_by_their_range_and_typical_value():
    found = dataset(age=cycle("1", "2", "9", ""), town=cycle("Aix", "Bonn", "Bonn"))
    described = describe(found.features, found.rows.x)
    assert [(f.low, f.high, f.example) for f in described] == [(1.5, 4, 2.5), (1, 9, 2), (0, 1, "Bonn")]


def test_the_background_does_not_give_away_a_rare_class():
    found = dataset(size=[*cycle("1.5", "2.5", rows=59), "77.5"], y=[*cycle("a", "b", rows=59), "rare"])
    assert background(describe(found.features, found.rows.x), found.rows) == ((1.5,), (2.5,))
