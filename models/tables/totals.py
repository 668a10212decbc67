"""Finds rows of totals, subtotals and averages by their arithmetic, whatever their language.

Any row may equal a sum or a mean by chance, so a match is weighed in bits: 10 bits is a chance of one in 1,024.
Subtotals are weighed together, since each must sum up exactly the rows since the one before it.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rowcast.models.arrays import Floats, Integers, Mask
from rowcast.models.tables.sums import Run, Sums

_PASSES = 4
_FIRST_TOTALS = 3  # How many rows are tried as the first of a table's totals.
_FIRST_WINDOW = 32
_LARGEST_WINDOW = 16_384
_NESTED_GROUPS = 1000  # How many groups a total of subtotals may span, unless it spans them all.
_LAST_ROWS = 4

_BITS_NEEDED = 14
_LABEL_BITS = 8  # For a row at the end, or next to a total, whose label sets it apart.
_STOPPING_BITS = 10
_GROUP_BITS = 1  # What each group costs, so that one which proves nothing is not taken.
_UNLABELLED_BITS = 7  # What each subtotal needs by itself, if nothing else sets it apart.


def find_totals(numbers: Floats, labels: Integers, oddness: Integers) -> Mask:
    """Which rows sum up others.

    Args:
        numbers: (rows, columns), with NaN where a cell is no number.
        labels: (rows, other columns), with one code for each text.
        oddness: For each row, a code for the columns in which its text or blank is unlike the others'; or else 0.
    """
    found = np.zeros(len(numbers), np.bool_)
    # A total may stand above its rows as well as below them. Taking out those of one kind may show the others.
    for number in range(_PASSES):
        rows = np.flatnonzero(~found)[:: 1 if number % 2 == 0 else -1]
        totals = _Scan(Sums(numbers[rows]), labels[rows], oddness[rows]).totals()
        found[rows[totals]] = True
        if number > 0 and not totals:
            break
    return found


@dataclass(frozen=True)
class _Group:
    """Some rows, and the `row` after them that sums them up."""

    row: int
    run: Run
    bits: float


def _weight(group: _Group) -> float:
    return group.bits


class _Scan:
    """Goes down the rows, and compares each with those since the last total."""

    def __init__(self, sums: Sums, labels: Integers, oddness: Integers) -> None:
        self._sums = sums
        self._labels = labels
        self._oddness = oddness
        self._is_odd = oddness != 0
        self._count = len(oddness)

    def totals(self) -> list[int]:
        # A label that occurs for the first time may be one that all the subtotals share.
        has_new_label = np.zeros(self._count, np.bool_)
        for codes in self._labels.T:
            _, first_rows, uses = np.unique(codes, return_index=True, return_counts=True)
            if 3 * len(first_rows) < self._count:
                has_new_label[first_rows[uses > 1]] = True
        everywhere = np.ones(self._count, np.bool_)
        groups = list(self._groups(0, everywhere, self._is_odd | has_new_label))
        firsts = [*groups[:_FIRST_TOTALS], *heapq.nlargest(_FIRST_TOTALS, groups[_FIRST_TOTALS:], key=_weight)]

        bits, totals = max(map(self._chain, firsts), default=(0, []))
        if bits >= _BITS_NEEDED:
            return totals
        last = self._count - 1
        return [last] if self._is_odd[last] and self._sums.is_half_of_all_before(last, _BITS_NEEDED) else []

    def _chain(self, first: _Group) -> tuple[float, list[int]]:
        """The totals that there are if this is the first, and the weight of them all."""
        alike = self._labelled_as(first.row)
        is_labelled = not alike.all()
        # After a subtotal, a row that is only near a mean is data.
        has_sums = self._sums.has_sum(first.row, first.run) and first.row > 1
        totals: list[int] = []
        runs: list[Run] = []
        bits = 0.0
        group: _Group | None = first
        while group:
            totals.append(group.row)
            runs.append(group.run)
            bits += group.bits - _GROUP_BITS
            start = group.row + 1
            while start < self._count and (nested_bits := self._as_total_of(runs, start)):
                totals.append(start)
                bits += nested_bits
                start += 1
            following = self._groups(start, alike, alike & is_labelled)
            following = (one for one in following if is_labelled or one.bits >= _UNLABELLED_BITS)
            group = next((one for one in following if self._sums.has_sum(one.row, one.run) or not has_sums), None)

        # Subtotals go on to the end of a table. Those that stop early are more likely to be chance.
        stops_early = totals[-1] < 0.8 * self._count - _LAST_ROWS
        return bits - _STOPPING_BITS * stops_early, totals

    def _labelled_as(self, row: int) -> Mask:
        """The rows that are set apart in the way that this one is, or all rows if it is not."""
        if self._is_odd[row]:
            return np.asarray(self._oddness == self._oddness[row])
        for codes in self._labels.T:
            same: Mask = codes == codes[row]
            if same.argmax() == row and same.sum() > 1 and not (same[1:] & same[:-1]).any():
                return same
        return np.ones(self._count, np.bool_)

    def _groups(self, start: int, candidates: Mask, stands_apart: Mask) -> Iterator[_Group]:
        """Each candidate that sums up the rows from `start` to it.

        Rows are taken in growing windows, so that many short groups cost no more than one long one.
        """
        first = start + 1
        size = _FIRST_WINDOW
        tried = 0
        while first < self._count:
            rows = first + np.flatnonzero(candidates[first : first + size])
            is_odd_at_end = self._is_odd[rows] & (rows >= self._count - _LAST_ROWS)
            is_last = rows == self._count - 1
            runs = self._sums.between(start, rows)
            bits = self._sums.bits(rows, runs, stands_apart[rows] | is_last)
            for match in np.flatnonzero(bits >= 0).tolist():
                row = int(rows[match])
                weight = bits[match] + _LABEL_BITS * is_odd_at_end[match]
                if not (is_last[match] or is_odd_at_end[match]):
                    weight -= math.log2(tried + match + 1)  # The more rows are tried, the sooner one matches.
                if row > start + 1:
                    yield _Group(row, runs[match], max(0, weight))
                elif stands_apart[row]:
                    yield _Group(row, runs[match], 0)  # The sum of one row is a copy, and proves nothing.
            tried += len(rows)
            first += size
            size = min(2 * size, _LARGEST_WINDOW)

    def _as_total_of(self, runs: list[Run], row: int) -> float:
        """The weight of a row that follows a total, if it is the sum or the mean of the last few groups; or else 0."""
        is_at_end = row >= self._count - _LAST_ROWS
        if not (is_at_end or self._is_odd[row] or self._sums.is_large(row)):
            return 0
        spans = Run.accumulated(runs[::-1] if is_at_end else runs[: -_NESTED_GROUPS - 1 : -1])
        rows = np.full(len(spans.sums), row)
        bits = self._sums.bits(rows, spans, np.ones(len(rows), np.bool_)).max() - math.log2(len(rows))
        return float(max(bits, 1)) if bits + _LABEL_BITS * self._is_odd[row] >= _LABEL_BITS + 2 else 0
