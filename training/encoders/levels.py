"""Finds the levels of some columns, and the target's mean at each."""

from dataclasses import dataclass

import numpy as np

from rowcast.models.arrays import Floats, Integers
from rowcast.models.device import CPU
from rowcast.models.encoders.levels import BLANK_VALUE, LARGEST_VALUE, STRETCH, Levels, with_unknown
from rowcast.models.parts import Part

_FOLDS = 10
_PRIOR_ROWS = 5  # A level's mean also counts this many rows of the overall mean.
_BLOCK_ROWS = 50_000


@dataclass(frozen=True)
class FittedLevels:
    """The levels of some rows.

    Attributes:
        of_rows: (looked-up columns, rows)
        owner: For each level, the position of its column among the looked-up ones.
        is_blank: For each level, whether it is a blank's.
    """

    part: Part
    of_rows: Integers
    owner: Integers
    is_blank: Integers


def fit_levels(columns: Floats, by_value: list[bool]) -> FittedLevels | None:
    """A blank is a level; and in the columns that are looked up `by_value`, so is every value, however many."""
    sources: list[int] = []
    keys = []
    for index, (entries, is_by_value) in enumerate(zip(columns, by_value, strict=True)):
        values = np.unique(entries[np.abs(entries) < LARGEST_VALUE - 1]) if is_by_value else np.zeros(0)
        if np.isnan(entries).any():
            values = np.append(values, BLANK_VALUE)
        elif len(values) < 2:
            continue
        keys.append(np.unique(values + STRETCH * len(sources)))
        sources.append(index)
    if not sources:
        return None
    all_keys = np.concatenate(keys)
    part = Part("levels", {"source": np.array(sources), "keys": all_keys})
    owner = np.repeat(np.arange(len(keys)), [len(own) for own in keys])
    levels = Levels(part, CPU)
    starts = range(0, columns.shape[1], _BLOCK_ROWS)
    of_rows = np.hstack([levels(columns[:, start : start + _BLOCK_ROWS]) for start in starts])
    return FittedLevels(part, of_rows, owner, all_keys == BLANK_VALUE + STRETCH * owner)


def level_means(of_rows: Integers, targets: Floats, level_count: int) -> Floats:
    """(levels and the unknown one, outputs), from `targets` that are (rows, outputs)."""
    counts, sums = _tally(of_rows, targets, level_count)
    overall = targets.mean(axis=0)
    return with_unknown(_smoothed(counts, sums, overall)[:-1], overall)


def left_out_means(of_rows: Integers, targets: Floats, level_count: int, order: Integers) -> Floats:
    """(outputs, columns, rows): each row's means, from the rows outside its own stretch of the `order`.

    A row's own target in its mean would teach a model to trust rare levels far more than they deserve.
    """
    counts, sums = _tally(of_rows, targets, level_count)
    means = np.empty((targets.shape[1], *of_rows.shape), np.float64)
    for held in np.array_split(order, _FOLDS):
        held_counts, held_sums = _tally(of_rows[:, held], targets[held], level_count)
        table = _smoothed(counts - held_counts, sums - held_sums, targets.mean(axis=0))
        means[:, :, held] = table.T[:, of_rows[:, held]]
    return means


def _tally(of_rows: Integers, targets: Floats, level_count: int) -> tuple[Integers, Floats]:
    flat = of_rows.ravel()
    sums = [np.bincount(flat, np.tile(target, len(of_rows)), level_count + 1) for target in targets.T]
    return np.bincount(flat, minlength=level_count + 1), np.column_stack(sums).astype(np.float64)


def _smoothed(counts: Integers, sums: Floats, overall: Floats) -> Floats:
    return (sums + _PRIOR_ROWS * overall) / (counts[:, None] + _PRIOR_ROWS)
