"""Fits the encoder `rowcast.models.encoders.levels.Levels`, and the target's mean at each level."""

from dataclasses import dataclass

import numpy as np

from rowcast.models.arrays import Floats, Integers
from rowcast.models.device import CPU
from rowcast.models.encoders.levels import BLANK_VALUE, LARGEST_VALUE, STRETCH, Levels, with_unknown
from rowcast.models.parts import Part
from rowcast.training.fitters.base import Task

_FOLDS = 5
_PRIOR_ROWS = 5  # A level's mean also counts this many rows of the overall mean.


@dataclass(frozen=True)
class FittedLevels:
    """The levels of a task's rows.

    Attributes:
        of_rows: (looked-up features, rows)
        owner: For each level, the position of its feature among the looked-up ones.
        counts: For each level, its rows.
    """

    part: Part
    of_rows: Integers
    owner: Integers
    counts: Integers


def fit_levels(task: Task) -> FittedLevels | None:
    """Every category is a level, however many there are. So is a blank, and each value of a possible code."""
    sources: list[int] = []
    keys = []
    for index, feature in enumerate(task.features):
        values = np.zeros(0)
        if feature.type.is_coded or feature.also_category:
            values = np.unique(feature.type.known(task.x[:, index]))
            values = values[np.abs(values) < LARGEST_VALUE]
        if feature.blanks:
            values = np.append(values, BLANK_VALUE)
        if len(values):
            keys.append(np.unique(values + STRETCH * len(sources)))
            sources.append(index)
    if not sources:
        return None
    part = Part("levels", {"source": np.array(sources), "keys": np.concatenate(keys)})
    owner = np.repeat(np.arange(len(keys)), [len(own) for own in keys])
    of_rows = Levels(part, CPU)(task.x)
    return FittedLevels(part, of_rows, owner, np.bincount(of_rows.ravel(), minlength=len(owner) + 1)[:-1])


def level_means(of_rows: Integers, targets: Floats, level_count: int) -> Floats:
    """(levels and the unknown one, outputs), from `targets` that are (rows, outputs)."""
    overall = targets.mean(axis=0)
    flat = of_rows.ravel()
    counts = np.bincount(flat, minlength=level_count + 1)[:-1]
    sums = [np.bincount(flat, np.tile(target, len(of_rows)), level_count + 1)[:-1] for target in targets.T]
    means = (np.column_stack(sums) + _PRIOR_ROWS * overall) / (counts[:, None] + _PRIOR_ROWS)
    return with_unknown(means, overall)


def left_out_means(of_rows: Integers, targets: Floats, level_count: int, seed: int) -> Floats:
    """(rows, outputs * features): each row's means, from other rows alone.

    A row's own target in its mean would teach a model to trust rare levels far more than they deserve.
    """
    fold_of_row = np.random.default_rng(seed).permutation(len(targets)) % _FOLDS
    means = np.empty((len(targets), targets.shape[1], len(of_rows)))
    for fold in range(_FOLDS):
        held = fold_of_row == fold
        table = level_means(of_rows[:, ~held], targets[~held], level_count)
        means[held] = table[of_rows[:, held]].transpose(1, 2, 0)
    return means.reshape(len(targets), -1)
