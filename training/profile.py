"""Tells from a column's cells alone what it holds."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import polars as pl

from rowcast.models.arrays import MAX_MAGNITUDE, Floats, Mask
from rowcast.models.columns.numerals import is_currency, unit_key
from rowcast.models.columns.spellings import FORMULA_ERROR, NUMBER, TRUTH, is_yes_or_no
from rowcast.models.tables.census import Census
from rowcast.models.tables.table import holds_values
from rowcast.training.date_forms import holds_dates
from rowcast.training.gaps import FEW_NUMBERS, FEWEST_REPEATS, gap_numbers, gap_words

# A word, or two characters of a script that has no spaces between its words.
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,2}|[^\s\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+"
_ORDINAL = re.compile("st|nd|rd|th")
_MULTIPLIERS = frozenset({"k", "K", "M", "B", "bn", "mn"})
_MANY_MEASURES = 30
_MOST_UNITS = 3


@dataclass(frozen=True)
class Profile:
    """What a column holds.

    Attributes:
        rows: All its cells.
        filled: Those that are not blank.
        numbers: Its different numbers, in order and without its markers.
        gaps: The markers that stand for a blank in it.
        mean_words: How many words its different values have, if they are categories.
    """

    kind: Literal["number", "boolean", "category", "date", "other"]
    rows: int
    filled: int
    distinct: int
    numbers: Floats = field(default_factory=lambda: np.zeros(0))
    unit: str = ""
    gaps: tuple[str, ...] = ()
    mean_words: float = 1

    @property
    def is_whole(self) -> bool:
        return self.kind == "number" and len(self.numbers) > 0 and not (self.numbers % 1).any()


def profile_of(
    heading: str, cells: pl.Series, census: Census, markers: tuple[str, ...] | None, is_number: bool
) -> Profile:
    """`markers` are those that the user has named, if any. With `is_number`, they have said what the column is."""
    rows = len(cells)
    if cells.dtype in (pl.Date, pl.Datetime, pl.Time):
        return Profile("date", rows, rows - cells.null_count(), cells.to_physical().drop_nulls().n_unique())
    if not holds_values(cells):
        return Profile("other", rows, rows, rows)

    gaps = (*gap_numbers(census), *gap_words(census)) if markers is None else markers
    is_gap = _is_among(census, gaps)
    is_numeral = census.is_number & ~is_gap
    is_word = census.is_word & ~is_gap
    counts = census.counts
    unit, has_other_unit = _units(census, is_numeral)
    numbers = np.unique(census.numbers[is_numeral])
    filled = int(counts[is_numeral | is_word].sum())
    as_number = Profile("number", rows, filled, len(numbers) + int(is_word.sum()), numbers, unit, gaps)
    if is_number:
        return as_number

    if holds_dates(heading, census):
        return replace(as_number, kind="date", unit="", gaps=markers or ())
    texts = census.texts.filter(pl.Series(is_numeral | is_word))
    if len(texts) < 20 and is_yes_or_no(texts) and any(text.lower() in TRUTH for text in texts):
        return replace(as_number, kind="boolean", distinct=2, unit="")
    if _are_quantities(census, is_numeral, is_word, has_other_unit) and not _are_codes(census, is_numeral):
        return as_number

    # Among categories, the likes of `none` and `unknown` are categories too.
    is_label = ~_is_among(census, markers or ())
    filled = int(counts[is_label].sum())
    words = census.texts.str.count_matches(_WORD).to_numpy().mean() if len(counts) else 0
    return Profile("category", rows, filled, int(is_label.sum()), gaps=markers or (), mean_words=float(words))


def _is_among(census: Census, markers: tuple[str, ...]) -> Mask:
    words = [marker.strip().lower() for marker in markers]
    numbers = [float(word) for word in words if NUMBER.fullmatch(word)]
    if not words:
        return np.zeros(len(census.texts), np.bool_)
    is_word: Mask = census.texts.str.to_lowercase().is_in(words).to_numpy()
    return is_word | np.isin(census.numbers, numbers)


def _units(census: Census, is_numeral: Mask) -> tuple[str, Mask]:
    """The unit that the numbers share, in its commonest spelling, and which of the texts have another."""
    units = {position: numeral.unit for position, numeral in census.numerals.items() if is_numeral[position]}
    has_unit = np.zeros(len(is_numeral), np.bool_)
    cells_by_unit: Counter[str] = Counter()
    for position, unit in units.items():
        if unit:
            has_unit[position] = True
            cells_by_unit[unit] += census.counts[position]
    if not cells_by_unit:
        return "", has_unit

    ((commonest, _),) = cells_by_unit.most_common(1)
    spellings = {unit for unit in cells_by_unit if unit_key(unit) == unit_key(commonest)}
    bare_cells = census.counts[is_numeral & ~has_unit & (census.numbers != 0)].sum()
    is_usual = is_currency(commonest) or sum(cells_by_unit[unit] for unit in spellings) >= bare_cells
    # Beside 1.2k, a bare 900 is not 900k.
    is_multiplier = commonest.rpartition(" ")[2] in _MULTIPLIERS and bare_cells > 0
    if not is_usual or is_multiplier or _ORDINAL.fullmatch(commonest):
        return "", has_unit
    has_unit[[position for position, unit in units.items() if unit in spellings]] = False
    return commonest, has_unit


def _are_quantities(census: Census, is_numeral: Mask, is_word: Mask, has_other_unit: Mask) -> bool:
    """Whether the column is one of numbers. If so, any other cell in it is a mistake, which the reader will name."""
    counts = census.counts
    has_failed = census.texts.str.contains(f"(?i)^(?:{FORMULA_ERROR.pattern})$").to_numpy()
    if not is_numeral.any():
        return bool(is_word.any() and has_failed[is_word].all())
    is_odd = (is_word & ~has_failed) | has_other_unit

    distinct = np.count_nonzero(is_numeral)
    open_ended = sum(numeral.open_ended for numeral in census.numerals.values())
    are_bands = 2 * open_ended >= distinct  # Such as `<=50K` and `>50K`.
    if are_bands or (distinct <= FEW_NUMBERS and (counts[is_odd] >= FEWEST_REPEATS).any()):
        return False

    # Measures in two units are still measures, but seats such as 12A and 12B are not.
    units = {unit_key(numeral.unit) for numeral in census.numerals.values()} - {""}
    are_letters = all(len(unit) == 1 and unit.isalpha() and unit not in "kmb" for unit in units - {"b"})
    if distinct > _MANY_MEASURES and len(units) <= _MOST_UNITS and not are_letters:
        is_odd &= ~has_other_unit
    odd_cells = counts[is_odd].sum()
    plain_cells = counts[is_numeral & ~is_odd].sum()
    return bool(odd_cells <= max(2, plain_cells / 20) and odd_cells < plain_cells)


def _are_codes(census: Census, is_numeral: Mask) -> bool:
    """Whether the cells are strings of digits that a number would not keep: too long, or with leading zeros."""
    is_digits = census.texts.str.contains("^[0-9]+$").to_numpy()
    if not is_digits[is_numeral].all():
        return False
    is_padded = census.texts.str.contains("^0[0-9]{2,}$").to_numpy()
    return bool(census.counts[is_padded].sum() > 2 or (census.numbers[is_numeral] > MAX_MAGNITUDE).any())
