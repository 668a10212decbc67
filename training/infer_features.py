"""Decides from a column's profile whether it is a feature, and of which kind."""

from typing import Any

import numpy as np

from rowcast.models.columns.column import Column
from rowcast.training import headings
from rowcast.training.profile import Profile

_FEW_VALUES = 32  # The hours of a day and the days of a month are among them.
_LARGEST_CODE = 1e9
_YEARS = (1800, 2100)

_SOME_WORDS = 1.15  # The mean of a column in which a good part of the values have more than one.
_SENTENCE_WORDS = 12
_WORDY_CATEGORIES = (20, 20_000)  # Fewer need no help from their words, and more take too long to load.


def reason_to_leave_out(heading: str, profile: Profile) -> str | None:
    """Only a column that cannot help is left out."""
    if not heading:
        return "it has no heading, as an index column"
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
    if profile.kind == "category" and seldom_repeats and profile.mean_words < _SOME_WORDS:
        return "it holds codes that hardly repeat, as an identifier does"
    return None


def is_value_or_blank(profile: Profile) -> bool:
    """Whether it is a yes or no that is written as one value, such as `x`, and blanks."""
    return profile.kind != "date" and profile.distinct == 1 and 1 < profile.filled < profile.rows - 1


def declared(column: Column, heading: str, profile: Profile, kind: str | None) -> Column:
    """The column with all that its cells show. `kind` is the one that the user has asked for, if any."""
    is_identifier = headings.names_an_identifier(heading)
    largest = np.abs(profile.numbers).max(initial=0)
    # The range of a number is public, so it must not be that of some customers' numbers.
    is_long_code = largest >= (1000 if is_identifier else _LARGEST_CODE)
    found: str = profile.kind
    if is_value_or_blank(profile) or (profile.is_whole and headings.names_a_code(heading) and is_long_code):
        found = "category"
    elif _is_free_text(profile):
        found = "text"

    fields: dict[str, Any] = {"kind": kind or found, "missing": profile.gaps}
    if fields["kind"] == "category":
        fewest, most = _WORDY_CATEGORIES
        is_wordy = fewest < profile.distinct <= most and profile.mean_words >= _SOME_WORDS
        fields |= {"private": is_identifier, "also_text": is_wordy and not is_identifier}
    elif fields["kind"] == "number":
        fields |= unit_fields(profile)
        fields["also_category"] = kind is None and largest < _LARGEST_CODE and _may_be_codes(heading, profile)
    return Column.model_validate(column.model_dump() | fields)


def _is_free_text(profile: Profile) -> bool:
    """Values that mostly differ, or sentences even if they repeat. A version must not keep either as categories."""
    if profile.kind != "category" or profile.distinct <= 20 or profile.mean_words < _SOME_WORDS:
        return False
    return 2 * profile.distinct > profile.filled or profile.mean_words >= _SENTENCE_WORDS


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
