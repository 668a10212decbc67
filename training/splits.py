"""Which rows are held out of which fit."""

from typing import NamedTuple

import numpy as np

from rowcast.models.arrays import Integers
from rowcast.models.tables.labelled import Labelled

FOLDS = 5


class Split(NamedTuple):
    kept: Integers  # The rows to fit on.
    scored: Integers  # The rows to score that fit on.


def holdout(rows: int, share: float, seed: int) -> Split:
    order = np.random.RandomState(seed).permutation(rows)
    kept = rows - max(1, round(rows * share))
    return Split(order[:kept], order[kept:])


def cross_validation(rows: Labelled, seed: int) -> list[Split]:
    """Folds that share out each class evenly, and keep copies of a row together so that none is scored on its twin.

    scikit-learn's grouped and stratified splitter refuses rare classes, and takes seconds on large tables.
    """
    first_of_group, group_of_row = _groups_of_copies(rows)
    order = np.random.RandomState(seed).permutation(len(first_of_group))
    if rows.classes is not None:
        # Groups are dealt to the folds in turn, so sorting them by class shares each class out.
        classes = rows.classes[first_of_group[order]]
        order = order[np.argsort(classes, kind="stable")]
    fold_of_group = np.argsort(order) % FOLDS
    fold_of_row = fold_of_group[group_of_row]
    return [Split(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)) for fold in range(FOLDS)]


def _groups_of_copies(rows: Labelled) -> tuple[Integers, Integers]:
    """The first row of each group of identical rows, and each row's group."""
    whole = np.column_stack([array for array in (rows.x, rows.values, rows.classes) if array is not None])
    comparable = np.nan_to_num(whole, nan=np.inf)  # NaN does not equal itself.
    _, first, group = np.unique(comparable, axis=0, return_index=True, return_inverse=True)
    if len(first) < 20 * FOLDS and 2 * len(first) < len(rows):
        # So few different rows are possible that repeats are natural, and are not copies.
        each_alone = np.arange(len(rows))
        return each_alone, each_alone
    return first, group
