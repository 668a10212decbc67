"""Numbers as people write them."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import Column, Feature

PLAIN = Column(name="n", optional=True)
WEIGHT = Column(name="n", unit="kg")
RATE = Feature(name="n", unit="%", percent=True, low=0.05, high=0.25, typical=0.1)
GERMAN = Column(name="n", decimal=",", thousands=".")


def complaint(column, value):
    (problem,) = Checks([column]).problems(np.array([[column.type.parse(value)]]))
    return problem.message


@pytest.mark.parametrize(
    ("column", "text", "number"),
    [
        (PLAIN, "07", 7),
        (PLAIN, "1,5", 1.5),
        (PLAIN, "1.234,5", 1234.5),
        (PLAIN, "1\u202f234.5", 1234.5),
        (PLAIN, "1\u2019234", 1234),
        (PLAIN, "16,41,000", 1641000),
        (PLAIN, "$195,918", 195918),
        (PLAIN, "-$5", -5),
        (PLAIN, "$(71.50)", -71.5),
        (PLAIN, "(71)", -71),
        (PLAIN, "71-", -71),
        (PLAIN, "Rs.500/-", 500),
        (PLAIN, "200 kr", 200),
        (PLAIN, "\u22123", -3),
        (PLAIN, "\uff11\uff12", 12),
        (PLAIN, "<0.5", 0.5),
        (PLAIN, ">= 10", 10),
        (PLAIN, "3+", 3),
        (WEIGHT, "1.5 kg", 1.5),
        (WEIGHT, "1,5KGS", 1.5),
        (WEIGHT, "1.5", 1.5),
        (Column(name="n", unit="years"), "< 1 year", 1),
        (Column(name="n", unit="years"), "10+ years", 10),
        (Column(name="n", unit="m²"), "70 m2", 70),
        (Column(name="n", unit="%"), "18%", 18),
        (RATE, "11.2%", 0.112),
        (RATE, "0.112", 0.112),
        (RATE, "300 %", 3),
        (Feature(name="n", low=0.05, high=0.25, typical=0.1), "11.2%", 0.112),
        (GERMAN, "5.000", 5000),
        (GERMAN, "5,125", 5.125),
        (GERMAN, "5.5", 5.5),
        (Column(name="n", decimal=","), "5.125", 5.125),
        (Column(name="n", thousands=","), "1,200", 1200),
    ],
)
def test_a_dressed_number_is_that_number(column, text, number):
    assert column.type.parse(text) == number


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        (PLAIN, "heavy", "a number, but this is other text"),
        (PLAIN, "5-door", "other text"),
        (PLAIN, "18-29", "other text"),
        (PLAIN, True, "not true or false"),
        (PLAIN, math.nan, "not NaN"),
        (PLAIN, [1], "not a value of another type"),
        (PLAIN, 1e16, "no larger than 1e+15"),
        (PLAIN, "#DIV/0!", "spreadsheet's formula"),
        (PLAIN, "1,234", "could separate thousands or decimals"),
        (PLAIN, "1,2,3", "its commas or points"),
        (PLAIN, "11.2%", "a unit that training did not see"),
        (WEIGHT, "3 lb", "a number in kg, but this has a unit"),
        (Column(name="n", unit="$"), "€5", "a number in $, but this has a unit"),
        (Column(name="n", unit="m"), "5 ms", "a number in m, but this has a unit"),
        (RATE, 11.2, "write 12% or 0.12"),
        (RATE, "11.2", "write 12% or 0.12"),
        (RATE.model_copy(update={"low": 0.001, "high": 0.009}), 0.5, "write 12% or 0.12"),
    ],
)
def test_a_refusal_names_its_own_cause(column, value, cause):
    assert cause in complaint(column, value)


@pytest.mark.parametrize("value", [-999, -999.0, "-999", "-999.00", "-999 kg", "Unknown", float(np.float32(99.9))])
def test_a_marker_is_a_blank_in_every_spelling(value):
    column = Column(name="n", unit="kg", missing=["-999", "99.9", "unknown"])
    assert math.isnan(column.type.parse(value))


@given(st.lists(st.sampled_from([-999, 0, 0.1, 11.2, 1e16, math.inf]) | st.floats(-5, 5), max_size=8))
def test_an_array_of_numbers_means_what_each_does_alone(numbers):
    for column in (RATE, Column(name="n", missing=["-999"]), Column(name="n", kind="category", categories=["0"])):
        checks = Checks([column.as_optional()])
        together = column.type.parse_numbers(np.array(numbers, np.float64))
        alone = np.array([column.type.parse(number) for number in numbers], np.float64)
        allowed = checks.allowed(alone[:, None])[:, 0]
        assert checks.allowed(together[:, None])[:, 0].tolist() == allowed.tolist()
        np.testing.assert_array_equal(together[allowed], alone[allowed])


@given(st.text("0123456789.,'eE+-()$€%<> kg", max_size=30))
def test_any_text_is_read_or_refused(text):
    for column in (PLAIN, WEIGHT, RATE, GERMAN):
        assert type(column.type.parse(text)) is float
