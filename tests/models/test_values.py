"""What a value means, from `ColumnType.parse` through `Checks`."""

import math

import numpy as np
import pytest

from rowcast.models.arrays import UNSEEN
from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import Column

NUMBER = Column(name="n")
COUNTRY = Column(name="c", kind="category", categories=["3", "Café", "NA", "None", "a b"])


def accepts(column, value):
    return bool(Checks([column]).allowed(np.array([[column.type.parse(value)]]))[0, 0])


@pytest.mark.parametrize("value", [3, 3.0, "3.0", " 3 ", "+3", "0.3e1"])
def test_spellings_of_a_number(value):
    assert NUMBER.type.parse(value) == 3


@pytest.mark.parametrize("optional", [False, True])
@pytest.mark.parametrize(
    "value", [math.nan, math.inf, 1.1e15, -(10**400), True, "inf", "1e999", "1_0", "0x1", "٣", "3,000", [3], {}]
)
def test_what_is_never_a_number(value, optional):
    assert not accepts(Column(name="n", optional=optional), value)


@pytest.mark.parametrize("blank", [None, "", " ", "NA", "?"])
def test_a_blank_needs_an_optional_feature(blank):
    assert not accepts(NUMBER, blank)
    assert accepts(Column(name="n", optional=True), blank)


@pytest.mark.parametrize(
    ("limits", "good", "bad"),
    [
        ({"above": 0}, 1e-300, 0),
        ({"minimum": 0}, 0, -1e-300),
        ({"maximum": 0.1}, float(np.float32(0.1)), 0.1001),
        ({"choices": [0, 1]}, 1, 0.5),
        ({"choices": [0.1]}, float(np.float32(0.1)), 1e15),
        ({"kind": "boolean"}, "Yes", 2),
        ({"kind": "boolean"}, False, "maybe"),
    ],
)
def test_declared_limits(limits, good, bad):
    column = Column(name="n", **limits)
    assert (accepts(column, good), accepts(column, bad)) == (True, False)


def test_each_column_is_held_to_its_own_choices():
    columns = [Column(name="a", choices=[1, 2, 4]), NUMBER, Column(name="b", kind="boolean", optional=True)]
    x = np.random.default_rng(0).choice([0, 1, 2, 3, 4, np.nan], (200, 3))
    expected = [[a in (1, 2, 4), not math.isnan(n), b in (0, 1) or math.isnan(b)] for a, n, b in x]
    assert Checks(columns).allowed(x).tolist() == expected
    assert [Checks(columns).allowed(row[None])[0].tolist() for row in x] == expected


@pytest.mark.parametrize(
    ("value", "code"),
    [(3, 0), (3.0, 0), ("3.0", 0), (" Cafe\u0301", 1), ("NA", 2), ("None", 3), ("a\u00a0 b", 4), ("cafe", UNSEEN)],
)
def test_categories(value, code):
    assert COUNTRY.type.parse(value) == code


def test_very_long_text_is_taken_as_it_is():
    marks = "a" + "\u0301" * 500 + "\u0316" * 500
    assert Column(name="c", kind="category", categories=["b", marks]).type.parse(f" {marks}") == 1
    assert not accepts(NUMBER, "0" * 1000)
