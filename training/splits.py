"""Which rows are held out, wherever something must be judged on rows that it has not seen."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rowcast.models.arrays import Floats, Integers
from rowcast.models.tables.labelled import Labelled

FOLDS = 5
# The shares of the rows, oldest first, at which scored periods begin. Shorter periods would show only the near future.
_PERIOD_STARTS = (0.25, 0.5, 0.75)


class Split(NamedTuple):
    kept: Integers  # The rows to fit on.
    scored: Integers  # The rows to score that fit on.


@dataclass(frozen=True)
class Splitter:
    """Holds rows out as a model will meet them in use: later in time, or else in whole groups, or else at random.

    Scores, blend weights, intervals, early stopping and target means all ask it.

    Attributes:
        times: Each row's time. One that is not known is minus infinity, so that the row is never scored.
        groups: Each row's group.
    """

    seed: int = 0
    times: Floats | None = None
    groups: Integers | None = None

    def __getitem__(self, rows: Integers | slice) -> Splitter:
        times = None if self.times is None else self.times[rows]
        groups = None if self.groups is None else self.groups[rows]
        return Splitter(self.seed, times, groups)

    @property
    def is_random(self) -> bool:
        return self.times is None and self.groups is None

    def order(self, count: int) -> Integers:
        """All `count` rows, such that any stretch of them is fit to hold out, and the first is the fittest."""
        if self.times is not None:
            return np.argsort(self.times, kind="stable")[::-1].copy()
        random = np.random.default_rng(self.seed)
        if self.groups is None:
            return random.permutation(count)
        turn_of_group = random.permutation(self.groups.max() + 1)
        return np.argsort(turn_of_group[self.groups], kind="stable")

    def sample(self, count: int, size: int) -> Integers:
        """Some of `count` rows. Where they have times, the newest make up half."""
        shuffled = np.random.default_rng(self.seed).permutation(count)
        if self.times is None:
            return np.sort(shuffled[:size])
        newest = self.order(count)[: size // 2]
        others = shuffled[~np.isin(shuffled, newest)]
        return np.union1d(newest, others[: size - len(newest)])

    def holdout(self, count: int, share: float) -> Split:
        kept = count - max(1, round(count * share))
        if self.is_random:
            order = np.random.RandomState(self.seed).permutation(count)
            return Split(order[:kept], order[kept:])
        order = self.order(count)[::-1]
        keys = np.asarray(self.groups if self.times is None else self.times)[order]
        cut = _nearest_change(keys, kept)
        return Split(order[:cut], order[cut:])

    def folds(self, rows: Labelled) -> list[Split]:
        """The last is the one to use alone. Unless the split is random, scored rows that are akin lie together."""
        if self.times is not None:
            return _forward_folds(self.times)
        if self.groups is None:
            return _dealt_folds(rows, _groups_of_copies(rows), self.seed)
        groups = self.groups
        folds = _dealt_folds(rows, groups, self.seed)
        return [Split(kept, scored[np.argsort(groups[scored], kind="stable")]) for kept, scored in folds]


def _forward_folds(times: Floats) -> list[Split]:
    """Each period is predicted from all that came before it."""
    order = np.argsort(times, kind="stable")
    undated = int(np.isinf(times).sum())
    wanted = (undated + round(share * (len(times) - undated)) for share in _PERIOD_STARTS)
    starts = sorted({_nearest_change(times[order], position) for position in wanted})
    return [Split(np.sort(order[:start]), order[start:end]) for start, end in pairwise([*starts, len(times)])]


def _nearest_change(keys: Floats | Integers, position: int) -> int:
    """Where to cut, so that rows with one key stay on one side."""
    changes = np.flatnonzero(keys[1:] != keys[:-1]) + 1
    return int(changes[np.abs(changes - position).argmin()])


def _dealt_folds(rows: Labelled, groups: Integers, seed: int) -> list[Split]:
    """Folds that share out each class evenly, and keep each group together.

    scikit-learn's grouped and stratified splitter refuses rare classes, and takes seconds on large tables.
    """
    _, first_of_group, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.RandomState(seed).permutation(len(first_of_group))
    if rows.classes is not None:
        # Groups are dealt to the folds in turn, so sorting them by class shares each class out.
        classes = rows.classes[first_of_group[order]]
        order = order[np.argsort(classes, kind="stable")]
    fold_of_group = np.argsort(order) % FOLDS
    fold_of_row = fold_of_group[group_of_row]
    return [Split(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)) for fold in range(FOLDS)]


def _groups_of_copies(rows: Labelled) -> Integers:
    """Identical rows are a group, so that none is scored on its twin."""
    whole = np.column_stack([array for array in (rows.x, rows.values, rows.classes) if array is not None])
    comparable = np.nan_to_num(whole, nan=np.inf)  # NaN does not equal itself.
    different, group = np.unique(comparable, axis=0, return_inverse=True)
    if len(different) < 20 * FOLDS and 2 * len(different) < len(rows):
        # So few different rows are possible that repeats are natural, and are not copies.
        return np.arange(len(rows))
    return np.asarray(group, np.int64)
