"""Weighs whether a row is the sum or the mean of a run of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rowcast.models.arrays import Floats, Integers, Mask

_COLUMNS = 12  # Those with the most different values tell the most, and are the only ones that are looked at.
_SAMPLE_ROWS = 5000
_RESOLUTIONS = 10.0 ** np.arange(6, -7, -1)
_TOWERING_BITS = 10  # For a sum that is far larger than the rows in it, and than most of the table.


@dataclass(frozen=True)
class Run:
    """What some rows add up to in each column, and how many have a number there. A first axis may list several."""

    sums: Floats
    counts: Floats

    def __getitem__(self, index: int) -> Run:
        return Run(self.sums[index], self.counts[index])

    @classmethod
    def accumulated(cls, runs: Sequence[Run]) -> Run:
        """The first run, the first two together, and so on."""
        return cls(np.cumsum([run.sums for run in runs], axis=0), np.cumsum([run.counts for run in runs], axis=0))


class Sums:
    """`numbers` is (rows, columns), with NaN where a cell is no number."""

    def __init__(self, numbers: Floats) -> None:
        sample = np.nan_to_num(numbers[:: len(numbers) // _SAMPLE_ROWS + 1])
        distinct = np.array([len(np.unique(column)) for column in sample.T])
        chosen = np.argsort(-distinct, kind="stable")[:_COLUMNS]
        sample = sample[:, chosen]
        self._common = [values[counts > 3] for values, counts in map(np.unique_counts, sample.T)]

        self._filled = ~np.isnan(numbers[:, chosen])
        self._values = np.nan_to_num(numbers[:, chosen], copy=False)
        nothing = np.zeros((1, len(chosen)))
        self._sums_before = np.vstack([nothing, self._values.cumsum(axis=0)])
        self._counts_before = np.vstack([nothing, self._filled.cumsum(axis=0)])

        self._usual_size = np.quantile(np.abs(sample), 0.6, axis=0)
        self._usual_resolution = np.median(_resolution(sample), axis=0)
        self._spread = np.subtract(*np.quantile(sample, [0.85, 0.15], axis=0))

    def between(self, start: int, ends: Integers) -> Run:
        """For each of the `ends`, the run of the rows from `start` up to it."""
        sums = self._sums_before[ends] - self._sums_before[start]
        return Run(sums, self._counts_before[ends] - self._counts_before[start])

    def is_large(self, row: int) -> bool:
        return bool((np.abs(self._values[row]) > 4 * self._usual_size).any())

    def has_sum(self, row: int, run: Run) -> bool:
        return bool(_is_sum(self._values[row], run).any())

    def is_half_of_all_before(self, row: int, bits_needed: float) -> bool:
        """So is a total at the end, where the subtotals that stand above their rows have not been taken out."""
        rows = np.array([row])
        whole = self.between(0, rows)
        halves = Run(whole.sums / 2, np.full_like(whole.counts, np.nan))
        return bool(self.bits(rows, halves, np.ones(1, np.bool_))[0] >= bits_needed)

    def bits(self, rows: Integers, runs: Run, stands_apart: Mask) -> Floats:
        """How unlikely it is that each row would be the sum or the mean of its run by chance; or -inf if it is not.

        Many an ordinary row is near the mean, so that counts only for one that `stands_apart` in some other way.
        """
        bits = np.full(len(rows), -np.inf)
        values = self._values[rows]
        is_sum = _is_sum(values, runs)
        possible = np.flatnonzero(stands_apart | is_sum.any(axis=1))
        if len(possible):
            runs = Run(runs.sums[possible], runs.counts[possible])
            bits[possible] = self._weigh(rows[possible], runs, is_sum[possible], stands_apart[possible])
        return bits

    def _weigh(self, rows: Integers, runs: Run, is_sum: Mask, stands_apart: Mask) -> Floats:
        values = self._values[rows]
        filled = self._filled[rows]
        sizes = np.abs(values)
        written_to = _resolution(values)
        resolution = np.minimum(written_to, self._usual_resolution)
        with np.errstate(divide="ignore", invalid="ignore"):
            off_mean = np.abs(values - runs.sums / runs.counts)
            as_mean = np.log2(self._spread / np.maximum(2 * off_mean, resolution))
            as_sum = np.log2(sizes / np.maximum(2 * np.abs(values - runs.sums), resolution))
        is_mean = (off_mean <= 0.51 * np.minimum(written_to, 1)) & filled & stands_apart[:, None]

        by_column = np.maximum(np.where(is_sum, as_sum, 0), np.where(is_mean, as_mean, 0))
        # A number that other rows have too, or the row just before, is no surprise.
        is_common = np.column_stack([np.isin(own, common) for own, common in zip(values.T, self._common, strict=True)])
        by_column[is_common | (values == self._values[rows - 1])] = 0
        # Columns may be copies of each other, so only the best two count.
        best_two = np.sort(by_column.clip(min=0), axis=1)[:, -2:].sum(axis=1)
        is_towering = (
            is_sum & (by_column > 5) & (sizes > 3 * np.maximum(self._usual_size, np.abs(self._values[rows - 1])))
        )
        towers = is_towering.any(axis=1)

        agreeing = (is_sum | is_mean | (filled & (values == 0) & (runs.sums == 0))).sum(axis=1)
        most_agree = (3 * agreeing >= 2 * filled.sum(axis=1)) & (agreeing > 0)
        # The other columns of a total may hold rates, but then its label or its place must set it apart.
        is_short = (runs.counts <= 4).all(axis=1) & (2 * agreeing >= filled.sum(axis=1))
        some_agree = (is_sum & (as_sum > 8)).any(axis=1) & (towers | is_short)
        is_borne_out = most_agree | (stands_apart & some_agree)
        evidence: np.ndarray = np.where(is_borne_out, best_two + _TOWERING_BITS * towers, -np.inf)
        return evidence


def _is_sum(values: Floats, runs: Run) -> Mask:
    """Rounding explains a small error in a sum, and no more."""
    return np.abs(values - runs.sums) < 1e-3 * np.abs(values)


def _resolution(values: Floats) -> Floats:
    """What each number's last digit that is not zero stands for: 100 for 1,200, and 0.1 for 73.6."""
    resolution = np.full(values.shape, _RESOLUTIONS[-1])
    for step in _RESOLUTIONS[::-1]:
        steps = values / step
        resolution[np.abs(steps - steps.round()) <= 1e-12 * np.abs(steps)] = step
    return np.where(values == 0, 1, resolution)
