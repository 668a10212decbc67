"""Dates as people write them."""

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import Column
from rowcast.models.columns.dates import DAY_FIRST, MONTH_FIRST, seconds_of
from rowcast.models.device import CPU
from rowcast.models.encoders.calendar import Calendar


def column(form=""):
    return Column(name="d", kind="date", format=form)


@pytest.mark.parametrize(
    ("form", "value", "iso"),
    [
        ("", "2024-01-05", "2024-01-05"),
        ("", "2024-01-05T23:30:00+05:30", "2024-01-05T23:30:00"),
        ("", "2024-01-05 23:30:00 UTC", "2024-01-05T23:30:00"),
        ("", "2024/1/5 9:05", "2024-01-05T09:05:00"),
        ("", "2024-01", "2024-01-01"),
        ("", 20240105, "2024-01-05"),
        ("", 20240105.0, "2024-01-05"),
        ("", "05JAN2024", "2024-01-05"),
        ("", "05JAN2024:14:30:00", "2024-01-05T14:30:00"),
        ("", "5-Jan-24", "2024-01-05"),
        ("", "January 5th, 2024", "2024-01-05"),
        ("", "Fri, 05 Jan 2024 14:30:00 GMT", "2024-01-05T14:30:00"),
        ("", "Sept 2024", "2024-09-01"),
        ("", "5.1.2024", "2024-01-05"),
        ("", "1850-06-01", "1850-06-01"),
        (DAY_FIRST, "05/01/2024", "2024-01-05"),
        (DAY_FIRST, "5-1-68", "1968-01-05"),
        (DAY_FIRST, "2024-01-05", "2024-01-05"),
        (MONTH_FIRST, "1/5/2024 12:30 AM", "2024-01-05T00:30:00"),
        (MONTH_FIRST, "1/5/2024 2:30:15 pm", "2024-01-05T14:30:15"),
        ("%y%m%d", "240105", "2024-01-05"),
        ("%y%m%d", "2024-01-05", "2024-01-05"),
        ("unix", 1704465000, "2024-01-05T14:30:00"),
        ("unix", "2024-01-05", "2024-01-05"),
        ("unix-ms", "1704465000000", "2024-01-05T14:30:00"),
        ("spreadsheet", 45296.5, "2024-01-05T12:00:00"),
        ("%H:%M", "2:30 pm", "14:30:00"),
    ],
)
def test_a_date_is_read_by_its_wall_clock(form, value, iso):
    date = column(form).type
    assert date.value(date.parse(value)) == iso


@pytest.mark.parametrize(
    ("form", "value", "cause"),
    [
        ("", "05/01/2024", "an order that training did not see"),
        (DAY_FIRST, "01/31/2024", "an order that training did not see"),
        ("", "2024-02-30", "ISO 8601"),
        (DAY_FIRST, "soon", "in the form %d/%m/%Y"),
        ("", 1704465000, "ISO 8601"),
        ("unix", 1e14, "Unix seconds"),
    ],
)
def test_what_is_no_date_is_refused(form, value, cause):
    (problem,) = Checks([column(form)]).problems(np.array([[column(form).type.parse(value)]]))
    assert cause in problem.message


MOMENTS = st.datetimes(datetime(1901, 1, 1), datetime(2099, 12, 31)).map(lambda time: time.replace(microsecond=0))


@given(MOMENTS, st.sampled_from(["%d/%m/%Y %H:%M:%S", "%d %B %Y, %I:%M:%S %p", "%b %d, %Y %X", "%Y-%m-%dT%XZ"]))
def test_any_moment_reads_back_from_any_spelling(moment, spelling):
    assert column(DAY_FIRST).type.parse(moment.strftime(spelling)) == seconds_of(moment)


@given(MOMENTS, MOMENTS)
def test_the_calendar_agrees_with_pythons(one, other):
    parts = np.concatenate(Calendar(2, CPU)(np.array([[seconds_of(one)], [seconds_of(other)]])))[:, 0]
    assert parts[:-1:2].tolist() == [one.isoweekday(), one.month, one.day, one.timetuple().tm_yday, one.hour]
    assert parts[-1] == pytest.approx((other - one).total_seconds() / 86_400)


@given(st.text("0123456789/-.:, TtZ+janeE", max_size=30), st.sampled_from(["", DAY_FIRST, "unix", "%H:%M", "%Y%j"]))
def test_any_text_is_read_or_refused(text, form):
    assert type(column(form).type.parse(text)) is float
