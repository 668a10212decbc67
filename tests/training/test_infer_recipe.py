import datetime
import tomllib

import polars as pl
import pytest

from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import RowcastError
from rowcast.models.tables.files import read_whole
from rowcast.models.tables.table import from_frame
from rowcast.training.dataset import to_dataset
from rowcast.training.infer_recipe import Choices, infer_recipe
from rowcast.training.recipe import parse_recipe
from tests.samples import IRIS

ROWS = range(60)
NUMBERS = [f"{i * 37 % 61}.5" for i in ROWS]


def cycle(*cells):
    return [cells[i % len(cells)] for i in ROWS]


def table_of(columns):
    return from_frame(pl.DataFrame({"size": NUMBERS, "y": NUMBERS[::-1]} | columns), Matcher([]))


def infer(columns, target="y", **choices):
    return infer_recipe("test", table_of(columns), Choices(target, **choices))


def kinds(recipe):
    return {feature.name: feature.kind for feature in recipe.features}


def test_the_id_of_iris_is_no_feature():
    recipe = infer_recipe("iris", read_whole(IRIS, Matcher([Column(name="species")])), Choices("species"))
    assert list(kinds(recipe)) == ["sepal_length_cm", "sepal_width_cm", "petal_length_cm", "petal_width_cm"]
    assert recipe.data.notes[:2] == (
        "Classification of species into 3 classes: it holds text.",
        "Left out 'Id': it is an identifier.",
    )


@pytest.mark.parametrize(
    ("heading", "cells", "reason"),
    [
        ("customerID", [str(i * i * 977) for i in ROWS], "an identifier"),
        ("order number", [str(i * i * 977) for i in ROWS], "numbers the rows"),
        ("Unnamed: 0", [str(i * 7 % 60) for i in ROWS], "pandas' index"),
        ("__index_level_0__", [i % 5 for i in ROWS], "pandas' index"),
        ("n", list(ROWS), "numbers the rows"),
        ("sku", [f"{i * 13:05}" for i in ROWS], "identifier"),
        ("country", cycle("NL"), "constant"),
        ("tax", cycle("1", "1.0"), "constant"),
        ("spare", cycle("", "?"), "empty"),
        ("tags", cycle([1], [2, 3]), "neither numbers nor text"),
    ],
)
def test_a_column_is_left_out_with_its_reason(heading, cells, reason):
    recipe = infer({heading: cells})
    assert kinds(recipe) == {"size": "number"}
    assert recipe.data.notes[1].startswith(f"Left out {heading!r}") and reason in recipe.data.notes[1]


@pytest.mark.parametrize(
    ("heading", "cells", "kind"),
    [
        ("price", [str(i * i * 977) for i in ROWS], "number"),
        ("paid", cycle("1", "2", "NA", "?", "", "n/a", "NaN", "-"), "number"),
        ("weight", cycle("1,5", "2,25"), "number"),
        ("cost", cycle("$1,200.50", "$30"), "number"),
        ("lift", cycle("Yes", "no", ""), "boolean"),
        ("lift", cycle(True, False), "boolean"),
        ("up_to_date", cycle("TRUE", "FALSE"), "boolean"),
        ("sex", cycle("f", "m"), "category"),
        ("zip", cycle("01067", "10115", "80331"), "category"),
        ("store_id", cycle("1", "2", "3"), "number"),
        ("customer_id", cycle("10071", "10072", "10074"), "category"),
        ("remark", [f"seen {i} times" for i in ROWS], "text"),
        ("review", [f"{chr(0x4E00 + i)}非常好用的产品" for i in ROWS], "text"),
        ("pipe_id", NUMBERS, "number"),
        ("spend_to_date", NUMBERS, "number"),
        ("date", cycle("june", "july"), "category"),
        ("year", [str(1950 + i) for i in ROWS], "number"),
        ("age", ["07", *cycle("25", "31", "66")[1:]], "number"),
        ("card", cycle("4111111111111111123", "4111111111111111456"), "category"),
        ("contract", cycle("F", "T", "N"), "category"),
        ("tax", cycle("1", "1.0", ""), "category"),
        ("doors", cycle("2", "4", "5more"), "category"),
        ("disk", cycle("256 GB", "512 GB", "1 TB"), "category"),
        ("ticket", cycle("113803", "PC 17599", "373450"), "category"),
        ("depth", [*["unknown"] * 40, *NUMBERS[40:]], "number"),
        ("plan", cycle("None", "Gold"), "category"),
        ("month", cycle("March", "May"), "category"),
    ],
)
def test_a_column_gets_its_kind_and_can_be_read_as_that(heading, cells, kind):
    recipe = infer({heading: cells})
    assert kinds(recipe) == {"size": "number", heading: kind}
    assert len(to_dataset(recipe, table_of({heading: cells})).rows) == 60


@pytest.mark.parametrize(
    "cells",
    [
        [*NUMBERS[:7], "twelve", *NUMBERS[8:]],
        [*cycle("1", "2")[:7], "twelve", *cycle("1", "2")[8:]],
        [*NUMBERS[:7], *["#DIV/0!"] * 40, *NUMBERS[47:]],
        [*NUMBERS[:7], "3 kg", *NUMBERS[8:]],
        [f"{number} {'lb' if 7 <= i < 25 else 'kg'}" for i, number in enumerate(NUMBERS)],
        [*NUMBERS[:7], *map("{}k".format, NUMBERS[7:])],
    ],
)
@pytest.mark.parametrize("name", ["size", "y"])
def test_a_stray_word_among_numbers_is_an_error(name, cells):
    with pytest.raises(RowcastError, match=f"^row 8, column '{name}': Must be a number"):
        to_dataset(infer({name: cells}), table_of({name: cells}))


def test_names_become_snake_case_in_any_script_and_collisions_are_numbered():
    headings = [
        "model",
        "class",
        "2nd floor",
        "SalePrice",
        "Größe (m²)",
        "面积",
        "कीमत",
        "margin %",
        "margin $",
        "=<b>",
    ]
    columns = {heading: [f"{i % 7}.{n}" for i in ROWS] for n, heading in enumerate(headings)}
    recipe = infer(columns)
    names = ["model", "class", "2nd_floor", "sale_price", "größe_m2", "面积", "कीमत", "margin_1", "margin_2", "b"]
    assert list(kinds(recipe)) == ["size", *names]
    assert to_dataset(recipe, table_of(dict(reversed(columns.items())))).rows.x[0, 1:].tolist() == [
        n / 10 for n in range(10)
    ]
    assert parse_recipe(tomllib.loads(recipe.to_toml()), "saved") == recipe


@pytest.mark.parametrize(
    ("cells", "options", "kind", "minimum"),
    [
        (cycle("cat", "dog", "eel"), {}, "category", None),
        (cycle("0", "1", "1.0", "NA"), {}, "category", None),
        (cycle(True, False), {}, "category", None),
        (cycle("3", "4", "5"), {}, "number", 0),
        (cycle("3", "-4", "5"), {}, "number", None),
        (cycle("3", "4", "5"), {"task": "classification"}, "category", None),
        (cycle("3", "4", "5"), {"category": ["y"]}, "category", None),
        (cycle("0", "1"), {"task": "regression"}, "number", 0),
    ],
)
def test_the_task_follows_the_target_and_is_stated(cells, options, kind, minimum):
    recipe = infer({"y": cells}, **options)
    assert (recipe.target.kind, recipe.target.minimum) == (kind, minimum)
    assert recipe.data.notes[0].startswith("Regression of y" if kind == "number" else "Classification of y")


def test_columns_can_be_dropped_or_made_categories_in_any_spelling():
    recipe = infer({"Room Count": cycle("1", "2", "3"), "Leak": NUMBERS}, drop=["leak"], category=["room_count"])
    assert kinds(recipe) == {"size": "number", "room_count": "category"}


@pytest.mark.parametrize(
    ("columns", "options", "said"),
    [
        ({"Quality": NUMBERS}, {"target": "qualty"}, "--target 'qualty' is not a column. Did you mean 'Quality'"),
        ({}, {"drop": ["nothing"]}, "--drop 'nothing' is not a column.* 'size', 'y'"),
        ({}, {"missing": ["size"]}, "must be COL=VALUE"),
        ({}, {"number": ["size"], "category": ["size"]}, "cannot be both"),
        ({}, {"drop": ["y"]}, "'y' is the target"),
        ({}, {"drop": ["size"]}, "No column is left"),
        ({"a %": NUMBERS, "a $": NUMBERS}, {"target": "A"}, "matches several columns"),
        ({"y": cycle("2024-01-31", "2024-02-01")}, {}, "y cannot be the target"),
    ],
)
def test_refusals(columns, options, said):
    with pytest.raises(RowcastError, match=said):
        infer(columns, **options)


@pytest.mark.parametrize(
    ("heading", "cells", "form"),
    [
        ("seen", ("2024-01-31", "2024-02-01T10:00:00"), ""),
        ("seen", ("3 Jan 2024", "March 4, 2024"), ""),
        ("seen", ("20240131", "20240201", "20240202"), ""),
        ("seen", (datetime.date(2024, 1, 31), datetime.date(2024, 2, 1)), ""),
        ("seen", ("1/2/24", "31/01/2024", ""), "%d/%m/%Y"),
        ("seen", ("1/2/24 10:30", "1/31/24 9:15"), "%m/%d/%Y"),
        ("seen", ("1.2.2024", "3.4.2024"), "%d/%m/%Y"),
        ("month", [f"01/{month:02}/{year}" for month in range(1, 13) for year in (2022, 2023)], "%d/%m/%Y"),
        ("seen", ("10:30", "9:15"), "%H:%M"),
        ("seen", (datetime.time(10, 30), datetime.time(9, 15)), "%H:%M"),
        ("created_at", ("1704465000", "1704551400"), "unix"),
        ("timestamp", (1704465000000, 1704551400000), "unix-ms"),
        ("Order date", (45296, 45297.5), "spreadsheet"),
        ("population", ("1704465000", "1704551400"), None),
        ("Spend to date", (45296, 45297), None),
    ],
)
def test_a_column_of_dates_gets_one_format(heading, cells, form):
    columns = {heading: pl.Series(cycle(*cells), strict=False)}
    recipe = infer(columns)
    assert (recipe.features[1].kind, recipe.features[1].format) == (("number", "") if form is None else ("date", form))
    assert len(to_dataset(recipe, table_of(columns)).rows) == 60


def test_dates_whose_order_no_cell_shows_are_refused_until_it_is_named():
    columns = {"sold": cycle("01/02/2024", "03/04/2024")}
    with pytest.raises(RowcastError, match=r"ambiguous.*--date 'sold=%d/%m/%Y'"):
        infer(columns)
    (_, sold) = infer(columns, date=["sold=%m/%d/%Y"]).features
    assert sold.type.value(sold.type.parse("01/02/2024")) == "2024-01-02"


def test_one_cell_that_is_no_date_is_named():
    columns = {"sold": [*cycle("2024-01-05", "2024-01-06")[:59], "soon"]}
    with pytest.raises(RowcastError, match=r"^row 60, column 'sold': Must be a date"):
        to_dataset(infer(columns), table_of(columns))


def test_a_column_that_was_left_out_can_be_brought_back_as_text():
    assert kinds(infer({"code": [f"X{i}Y" for i in ROWS]}, text=["code"]))["code"] == "text"
