"""Decides from a column's profile whether it is a feature, and of which kind."""

from typing import Any

import numpy as np

from rowcast.models.columns.column import Column
from rowcast.training import headings
from rowcast.training.profile import Profile

_FEW_VALUES = 32  # The hours of a day and the days of a month are among them.
_LARGEST_CODE = 1e9
_YEARS = (1800, 2100)
_UNIX_SECONDS = (1e8, 4e9)


def reason_to_leave_out(heading: str, profile: Profile) -> str | None:
    """Only a column that cannot help is left out."""
    if not heading:
        return "it has no heading, as an index column"
    if profile.kind == "date" or _holds_unix_times(heading, profile):
        return "it holds dates or times"
    if profile.kind == "other":
        return "it holds neither numbers nor text"
    if not profile.filled:
        return "it is empty"
    if profile.distinct == 1 and not is_value_or_blank(profile):
        return "it is constant"
    if headings.names_pandas_index(heading) and (profile.is_whole or heading.startswith("__")):
        return "it is pandas' index"

    seldom_repeats = profile.distinct > max(10, 0.9 * profile.filled)
    if headings.names_an_identifier(heading) and seldom_repeats and (profile.is_whole or profile.kind == "category"):
        return "it is an identifier"
    if _numbers_the_rows(heading, profile):
        return "it numbers the rows, as an index or identifier"
    if profile.kind == "category" and profile.distinct > max(10, profile.filled / 2):
        return f"it is free text or an identifier ({profile.distinct:,} different values)"
    return None


def is_value_or_blank(profile: Profile) -> bool:
    """Whether it is a yes or no that is written as one value, such as `x`, and blanks."""
    return profile.distinct == 1 and 1 < profile.filled < profile.rows - 1


def declared(column: Column, heading: str, profile: Profile, kind: str | None) -> Column:
    """The column with all that its cells show. `kind` is the one that the user has asked for, if any."""
    is_identifier = headings.names_an_identifier(heading)
    largest = np.abs(profile.numbers).max(initial=0)
    # The range of a number is public, so it must not be that of some customers' numbers.
    is_long_code = largest >= (1000 if is_identifier else _LARGEST_CODE)
    is_category = is_value_or_blank(profile) or (profile.is_whole and headings.names_a_code(heading) and is_long_code)

    fields: dict[str, Any] = {"kind": kind or ("category" if is_category else profile.kind), "missing": profile.gaps}
    if fields["kind"] == "category":
        fields["private"] = is_identifier
    elif fields["kind"] == "number":
        fields |= unit_fields(profile)
        fields["also_category"] = kind is None and largest < _LARGEST_CODE and _may_be_codes(heading, profile)
    return column.model_copy(update=fields)


def unit_fields(profile: Profile) -> dict[str, Any]:
    return {"unit": profile.unit, "percent": profile.unit == "%"}


def _may_be_codes(heading: str, profile: Profile) -> bool:
    """Whole numbers may name things, as a postcode or a month does. With two values, that would change nothing."""
    if not profile.is_whole or profile.distinct <= 2:
        return False
    repeats = profile.filled >= 4 * profile.distinct
    looks_like_codes = profile.distinct <= _FEW_VALUES or profile.numbers[0] >= 1000
    return headings.names_a_code(heading) or bool(repeats and looks_like_codes)


def _numbers_the_rows(heading: str, profile: Profile) -> bool:
    """Whether the cells are whole numbers that never repeat, and either leave few gaps or are named as a counter."""
    if not profile.is_whole or profile.unit or profile.distinct != profile.filled or profile.filled < 20:
        return False
    low = profile.numbers[0]
    high = profile.numbers[-1]
    are_years = _YEARS[0] <= low and high <= _YEARS[1]
    # Counting starts at 0, at 1, or at a number that is large enough for all to have the same length.
    counts_up = high - low < 2 * profile.filled and (0 <= low <= 2 or low >= 1000) and not are_years
    return bool(counts_up) or headings.names_a_counter(heading)


def _holds_unix_times(heading: str, profile: Profile) -> bool:
    if not (profile.is_whole and headings.names_a_moment(heading)):
        return False
    earliest, latest = _UNIX_SECONDS
    return any(earliest <= profile.numbers[0] / per and profile.numbers[-1] / per <= latest for per in (1, 1000))
