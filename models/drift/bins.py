"""Sorts values into the bins that a version counts its training rows in."""

import zlib
from collections.abc import Sequence

import numpy as np

from rowcast.models.arrays import MAX_MAGNITUDE, Floats, Integers, Texts
from rowcast.models.columns.text import as_text

NO_BIN = -1
BUCKETS = 30

_MOST_STEPS = 20
_FEWEST_ROWS_A_STEP = 10  # So that the cuts of a small table do not list its values.
_WORD_START = 4


def cuts_of(numbers: Floats) -> tuple[float, ...]:
    """Evenly spaced quantiles, from the lowest number to the highest."""
    steps = min(_MOST_STEPS, max(1, len(numbers) // _FEWEST_ROWS_A_STEP))
    return tuple(np.unique(np.quantile(numbers, np.linspace(0, 1, steps + 1), method="nearest")).tolist())


def by_size(numbers: Floats, cuts: Sequence[float]) -> Integers:
    """There is a bin at each cut, since some values repeat; and one below, between and above the cuts."""
    # In float32, a number is the same whether it was sent in that precision or in float64.
    edges = np.array(cuts, np.float32)
    rounded = numbers.clip(-2 * MAX_MAGNITUDE, 2 * MAX_MAGNITUDE).astype(np.float32)
    below = np.searchsorted(edges, rounded)
    is_at_cut = edges[np.minimum(below, len(edges) - 1)] == rounded
    return np.where(np.isnan(numbers), NO_BIN, 2 * below + is_at_cut)


def by_code(codes: Floats) -> Integers:
    """Many categories share buckets by their place in the list. Singling out the commonest would favour chance."""
    is_known = (codes >= 0) & (codes <= MAX_MAGNITUDE)
    return np.where(is_known, np.where(is_known, codes, 0).astype(np.int64) % BUCKETS, NO_BIN)


def by_word(texts: Texts) -> Integers:
    """One word stands for each text, so that the rows count as independent. No word can be read from its bucket."""
    buckets = []
    for text in texts:
        words = [] if text is None else as_text(text).lower().split()
        if words:
            start = words[len(words) // 2][:_WORD_START]
            buckets.append(zlib.crc32(start.encode(errors="replace")) % BUCKETS)
        else:
            buckets.append(NO_BIN)
    return np.array(buckets, np.int64)


def count(bins: Integers, size: int) -> tuple[int, ...]:
    return tuple(np.bincount(bins[bins != NO_BIN], minlength=size).tolist())
