"""Finds the markers that stand for a gap in a column of numbers."""

import numpy as np

from rowcast.models.columns.spellings import FORMULA_ERROR
from rowcast.models.tables.census import Census

_NINES = (99, 999, 9999, 99999, 999999, 9999999, 99999999, 999999999, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99)
_CUSTOMARY_NUMBERS = (*_NINES, *(-nines for nines in _NINES), -9, -200, -888, -8888, -32768)
_CUSTOMARY_WORDS = frozenset(
    {
        "unknown",
        "missing",
        "not available",
        "not applicable",
        "n.a.",
        "n.a",
        "n/d",
        "nil",
        "tbd",
        "--",
        "---",
        "..",
        "...",
    }
)

FEWEST_REPEATS = 5  # A word that so many cells have is there on purpose.
FEW_NUMBERS = 12  # With no more different numbers than this, a word beside them is one more category.
_MOST_WORDS = 3


def gap_words(census: Census) -> list[str]:
    """Words that say that there is no number. A word that is only a slip is none of them, and is refused later."""
    positions = np.flatnonzero(census.is_word)
    numbers = census.counts[census.is_number]
    if not len(numbers) or len(positions) > len(numbers) + 100:
        return []
    customary = []
    repeated = {}
    for word, count in zip(census.texts.gather(positions).to_list(), census.counts[positions].tolist(), strict=True):
        if word.lower() in _CUSTOMARY_WORDS:
            customary.append(word)
        elif count >= FEWEST_REPEATS and not any(map(str.isdigit, word)) and not FORMULA_ERROR.fullmatch(word):
            repeated[word] = count
    # All markers are one value to the model, so several words must not be the better part of the column.
    lose_little = len(repeated) == 1 or (len(repeated) <= _MOST_WORDS and sum(repeated.values()) < numbers.sum())
    if len(numbers) > FEW_NUMBERS and lose_little:
        return [*customary, *repeated]
    return customary


def gap_numbers(census: Census) -> list[str]:
    """The customary markers that are repeated, and cut off from all other values."""
    numbers = census.numbers[census.is_number]
    counts = census.counts[census.is_number]
    is_customary = np.isin(numbers, _CUSTOMARY_NUMBERS)
    others = np.unique(numbers[~is_customary])
    if len(others) < 2:
        return []
    low = others[0]
    high = others[-1]
    are_prices = np.mean(np.floor(others) % 10 == 9) > 0.5  # Among 199, 299 and 499, a 999 is one more price.

    markers = []
    for marker in np.unique(numbers[is_customary]).tolist():
        is_far = max(low - marker, marker - high) > high - low
        is_alone_in_its_sign = marker < 0 <= low
        is_cut_off = is_alone_in_its_sign or (is_far and not are_prices)
        if is_cut_off and counts[numbers == marker].sum() > 1:
            markers.append(f"{marker:.12g}")
    return markers
