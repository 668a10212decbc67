"""Dates and times as people write them. A moment is the seconds from 1970 by the wall clock, whatever its zone."""

import re
from datetime import datetime, timedelta

DAY = 86_400
DAY_FIRST = "%d/%m/%Y"
MONTH_FIRST = "%m/%d/%Y"
TIME_OF_DAY = "%H:%M"
LONGEST = 80  # Longer text is no date.

# The formats in which a moment is a number: the seconds in one of its units, and those of its zero.
COUNTED = {"unix": (1, 0), "unix-ms": (0.001, 0), "spreadsheet": (DAY, -25_569 * DAY)}

_EPOCH = datetime(1970, 1, 1)
FIRST = (datetime.min - _EPOCH).total_seconds()
LAST = (datetime(9999, 12, 31, 23, 59, 59) - _EPOCH).total_seconds()

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 9)} | {"sept": 9}

# `*+` never gives back what it has matched. With `*`, every way to share a run of spaces among the gaps would be tried.
_TIME = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?\s*+(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*+(?:z|[a-z]{3,4})?\s*+(?:[+-]\d\d(?::?\d\d)?)?"
)
_PART = r"\d{1,4}(?!\d)|[a-z]{3,9}(?![a-z])"
_JOINT = r"(?:st|nd|rd|th)?[-/., ]*+"
_MOMENT = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?(?P<first>{_PART})(?P<joint>{_JOINT})(?P<middle>{_PART})"
    rf"(?:{_JOINT}(?P<last>{_PART}))?(?:(?:[t:, ]+|\sat\s){_TIME})?",
    re.ASCII,
)
_TIME_ALONE = re.compile(_TIME, re.ASCII)


def seconds_of(moment: datetime) -> float:
    return (moment.replace(tzinfo=None) - _EPOCH).total_seconds()


def moment_of(seconds: float) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


def read_date(text: str, form: str = "") -> float | None:
    """The moment that a text names. `form` is a format of strptime's, and says at least whether the day comes first."""
    if len(text) > LONGEST:
        return None
    try:
        if form == TIME_OF_DAY:
            time = _TIME_ALONE.fullmatch(text.lower())
            return _seconds_into_day(time) % DAY if time else None  # 24:00 is midnight.
        if form not in ("", DAY_FIRST, MONTH_FIRST, *COUNTED):
            return seconds_of(datetime.strptime(text, form))
    except ValueError:
        pass
    try:
        return seconds_of(datetime.fromisoformat(text))
    except ValueError:
        return _read_parts(text.lower(), form)


def _read_parts(text: str, form: str) -> float | None:
    match = _MOMENT.fullmatch(text)
    if match is None:
        return None
    parts = _year_month_day(match["first"], match["middle"], match["last"], match["joint"], form)
    if parts is None:
        return None
    year, month, day = parts
    try:
        return seconds_of(datetime(_year(year), _MONTHS.get(month) or int(month), int(day))) + _seconds_into_day(match)
    except ValueError:
        return None


def _year_month_day(first: str, middle: str, last: str | None, joint: str, form: str) -> tuple[str, str, str] | None:
    if last is None:
        if first in _MONTHS and (len(middle) == 4 or joint == "-"):
            return middle, first, "1"  # Jan 2024, or Jan-24.
        is_year_and_month = len(first) == 4 and first.startswith(("19", "20")) and len(middle) == 2 and joint in "-/"
        return (first, middle, "1") if is_year_and_month else None
    if first in _MONTHS:
        return last, first, middle
    if len(first) == 4:
        return first, middle, last
    # No country writes the month first with points.
    if middle in _MONTHS or form == DAY_FIRST or (joint == "." and form != MONTH_FIRST):
        return last, middle, first
    return (last, first, middle) if form == MONTH_FIRST else None


def _year(digits: str) -> int:
    if len(digits) == 4:
        return int(digits)
    if len(digits) != 2:
        raise ValueError
    return int(digits) + (2000 if int(digits) < 50 else 1900)


def _seconds_into_day(time: re.Match[str]) -> float:
    if time["hour"] is None:
        return 0
    hour = int(time["hour"])
    minute = int(time["minute"])
    second = float(time["second"] or 0)
    if time["half"] and hour <= 12:
        hour = hour % 12 + (12 if time["half"] == "p" else 0)
    if hour > 24 or minute > 59 or second >= 61:
        raise ValueError
    return 3600.0 * hour + 60 * minute + second
