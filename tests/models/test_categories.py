"""Which category a value means, and which categories may be shown."""

import math
from decimal import Decimal

import pytest

from rowcast.models.arrays import UNSEEN
from rowcast.models.columns import faults
from rowcast.models.columns.column import Feature


def feature(*labels, **fields):
    return Feature(name="c", kind="category", categories=labels, low=0, high=len(labels) - 1, typical=0, **fields)


def meant(column, value):
    entry = column.type.parse(value)
    return "unseen" if entry == UNSEEN else None if math.isnan(entry) else column.categories[int(entry)]


@pytest.mark.parametrize(
    ("labels", "value", "label"),
    [
        (("Nord", "Süd"), "nord", "Nord"),
        (("Nord", "Süd"), "SÜD", "Süd"),
        (("SW1A 1AA", "N1 9GU"), "sw1a1aa", "SW1A 1AA"),
        (("AB1", "AB2"), "\uff21\uff22\uff11", "AB1"),
        (("Sheriff's Office", "Fire"), "Sheriff\u2019s Office", "Sheriff's Office"),
        (("02134", "10001"), 2134, "02134"),
        (("02134", "10001"), 2134.0, "02134"),
        (("1.50", "15"), 1.5, "1.50"),
        (("10", "100"), "1", "unseen"),
        (("True", "Unknown"), "TRUE", "True"),
        (("True", "Unknown"), True, "True"),
        (("=low", "high"), "'=low", "=low"),
        (("No", "Yes"), "y", "Yes"),
        (("0", "1"), True, "1"),
        (("0", "1"), "no", "0"),
        (("F", "T"), "N", "unseen"),
        (("AA", "Aa", "aa"), "Aa", "Aa"),
        (("AA", "Aa"), "aa", "unseen"),
        (("007", "7"), "07", "unseen"),
        (("4111111111111111123", "4111111111111111456"), 4111111111111111456, "4111111111111111456"),
        (("4111111111111111123", "4111111111111111456"), Decimal(4111111111111111123), "4111111111111111123"),
    ],
)
def test_a_value_is_the_category_that_it_alone_can_mean(labels, value, label):
    assert meant(feature(*labels), value) == label


def test_a_literal_feature_takes_exact_spellings_alone():
    assert [meant(feature("Nord", "Süd", literal=True), value) for value in ("Nord", "nord")] == ["Nord", "unseen"]


def test_a_code_that_has_been_through_a_float_is_refused():
    assert feature("4111111111111111123").type.parse(4111111111111111123.0) == faults.LOST_DIGITS


def test_one_value_and_blanks_are_a_yes_and_a_no():
    column = feature("x", optional=True)
    values = ["X", True, "yes", 1, False, "no", "", "o"]
    assert [meant(column, value) for value in values] == ["x", "x", "x", "x", None, None, None, "unseen"]


def test_none_and_a_blank_stand_for_each_other_since_pandas_makes_one_of_the_other():
    assert meant(feature("Gd", "Fa", optional=True), "None") is None
    assert feature("Gd", "None").type.fill(0) == 1


def test_rare_categories_among_many_still_match_but_are_not_shown():
    column = feature(*(f"person {number}" for number in range(30)), counts=[4] * 28 + [5, 9])
    assert column.type.public_labels == ("person 28", "person 29")
    assert meant(column, "person 3") == "person 3"
    assert "person 0" not in f"{column.example} {column.type.allowed()} {column.type.describe_span(0, 29)}"
    assert feature("a", "b", counts=[1, 1]).type.public_labels == ("a", "b")
    assert feature("a", "b", counts=[50, 50], private=True).type.public_labels == ()
