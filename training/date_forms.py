"""Settles how a column writes its dates, for all its cells at once."""

import re

import numpy as np

from rowcast.models.columns import dates
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.census import Census
from rowcast.training import headings

_SAMPLE = 500
_IN_DIGITS = re.compile(r"(19|20)\d{6}")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/. ](\d\d?)[-/. ]")
# The numbers that each counted format has for the years that tables are about.
_PLAUSIBLE = {"unix": (1e8, 4e9), "unix-ms": (1e11, 4e12), "spreadsheet": (20_000, 60_000)}


def holds_dates(heading: str, census: Census) -> bool:
    """A few cells that are no dates change nothing. They are named when the column is read."""
    is_value = census.is_number | census.is_word
    if not is_value.any():
        return False
    if census.is_mostly_numbers:
        texts = census.texts.filter(census.is_number)
        in_digits = all(_IN_DIGITS.fullmatch(text) and dates.read_date(text) for text in _sample(texts.to_list()))
        return (in_digits and len(texts) > 2) or _counted_form(heading, census) is not None
    positions = _sample(np.flatnonzero(is_value).tolist())
    counts = census.counts[positions]
    forms = (dates.DAY_FIRST, dates.MONTH_FIRST, dates.TIME_OF_DAY)
    is_date = [
        not census.is_number[position] and any(dates.read_date(text, form) is not None for form in forms)
        for position, text in zip(positions, census.texts.gather(positions), strict=True)
    ]
    return bool(counts[~np.array(is_date)].sum() <= max(counts.sum() / 20, min(2, counts.sum() / 3)))


def date_form(heading: str, census: Census, is_asked: bool = False) -> str:
    """The column's `format`. With `is_asked`, numbers are dates whatever the heading."""
    if census.is_mostly_numbers:
        return _counted_form("date" if is_asked else heading, census) or ""
    texts = census.texts.filter(census.is_word).to_list()
    sample = _sample(texts)
    if 2 * sum(dates.read_date(text, dates.TIME_OF_DAY) is not None for text in sample) > len(sample):
        return dates.TIME_OF_DAY

    matches = [match for text in texts if (match := _DAY_AND_MONTH.search(text[:24])) and not text[:4].isdigit()]
    matches = [match for match in matches if not re.search(r"[\d:]", match.string[: match.start()])]
    if not matches:
        return ""
    firsts = np.array([int(match[1]) for match in matches])
    seconds = np.array([int(match[2]) for match in matches])
    day_first = int(np.count_nonzero(firsts > 12))
    month_first = int(np.count_nonzero(seconds > 12))
    if day_first == month_first:
        # Monthly dates keep their day, and no country writes the month first with points.
        is_monthly = len(matches) > 12
        day_first = "." in matches[0][0] or (is_monthly and np.ptp(firsts) == 0)
        month_first = is_monthly and np.ptp(seconds) == 0 and not day_first
    if day_first == month_first:
        raise InvalidInputError(
            f"The dates in {heading!r} are ambiguous: in {matches[0].string!r} and the others, the day or the "
            f"month could come first. Say which with --date '{heading}={dates.DAY_FIRST}' or "
            f"--date '{heading}={dates.MONTH_FIRST}'."
        )
    return dates.DAY_FIRST if day_first > month_first else dates.MONTH_FIRST


def _counted_form(heading: str, census: Census) -> str | None:
    """Cells cannot tell a Unix time from a population, so here the heading breaks the tie."""
    if not headings.names_a_moment(heading):
        return None
    numbers = census.numbers[census.is_number]
    for form, (low, high) in _PLAUSIBLE.items():
        if low <= numbers.min() and numbers.max() <= high and (form != "spreadsheet" or headings.names_a_day(heading)):
            return form
    return None


def _sample[Value](values: list[Value]) -> list[Value]:
    return values[:: len(values) // _SAMPLE + 1]
