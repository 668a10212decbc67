"""Which rows are held out of which fit."""

import numpy as np

from rowcast.models.columns.column import Integers
from rowcast.models.tables.labelled import Labelled

FOLDS = 5

Split = tuple[Integers, Integers]  # The rows to fit on, and the rows to score on.


def holdout(rows: int, share: float, seed: int) -> Split:
    order = np.random.RandomState(seed).permutation(rows)
    kept = rows - max(1, round(rows * share))
    return order[:kept], order[kept:]


def cross_validation(rows: Labelled, seed: int) -> list[Split]:
    """Folds that share out each class evenly, and keep copies of a row together so that none is scored on its twin.

    scikit-learn's grouped and stratified splitter refuses rare classes, and takes seconds on large tables.
    """
    whole = np.column_stack([array for array in (rows.x, rows.values, rows.classes) if array is not None])
    _, first, group = np.unique(np.nan_to_num(whole, nan=np.inf), axis=0, return_index=True, return_inverse=True)
    if len(first) < 20 * FOLDS and 2 * len(first) < len(rows):  # Few rows are possible, so repeats are natural.
        first = group = np.arange(len(rows))
    order = np.random.RandomState(seed).permutation(len(first))
    if rows.classes is not None:
        order = order[np.argsort(rows.classes[first[order]], kind="stable")]
    fold = (np.argsort(order) % FOLDS)[group]
    return [(np.flatnonzero(fold != index), np.flatnonzero(fold == index)) for index in range(FOLDS)]
