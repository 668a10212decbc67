"""Fits an effect for each level, beside the weights of some numbers.

Effects are drawn towards zero, and the rows themselves say how strongly for each feature (empirical Bayes). So a
postcode with eight rows counts, while the values of a number that is truly a quantity get next to no effects.
"""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from rowcast.models.arrays import Floats
from rowcast.training.fitters.levels import FittedLevels

_ROUNDS = 8
_PENALTY_RANGE = (1e-4, 1e6)  # In rows: a level with as many rows as its penalty gets half its effect.
_MAX_STEPS = 200


def level_marks(levels: FittedLevels) -> Any:
    """The sparse one-hot matrix, (rows, levels)."""
    features, rows = levels.of_rows.shape
    starts = np.arange(0, features * rows + 1, features)
    marks = sparse.csr_array(
        (np.ones(features * rows), levels.of_rows.T.ravel(), starts), (rows, len(levels.owner) + 1)
    )
    return marks[:, :-1]


def fit_effects(numbers: Floats, levels: FittedLevels, targets: Floats) -> tuple[Floats, Floats, float]:
    """Least squares with penalised effects. `numbers` has a column of ones, and `targets` is (rows, outputs).

    Returns:
        The effects (levels, outputs), each level's penalty, and the variance of what is left unexplained.
    """
    marks = level_marks(levels)
    basis = linalg.orth(numbers, rcond=1e-10)

    def unexplained(y: Floats) -> Floats:
        """What the numbers leave of `y`. They are not penalised, so they can be taken out of the problem."""
        remainder: Floats = y - basis @ (basis.T @ y)
        return remainder

    def solve(target: Floats, start: Floats) -> Floats:
        shape = (len(penalties), len(penalties))
        normal = LinearOperator(shape, lambda w: marks.T @ unexplained(marks @ w) + penalties * w, dtype=np.float64)
        guide = sparse.diags_array(1 / (levels.counts + penalties))
        solution: Floats = cg(normal, marks.T @ unexplained(target), start, rtol=1e-6, maxiter=_MAX_STEPS, M=guide)[0]
        return solution

    rows, outputs = targets.shape
    penalties = np.ones(len(levels.owner))
    effects = np.zeros((len(penalties), outputs))
    for rounds_left in reversed(range(_ROUNDS)):
        effects = np.column_stack([solve(target, start) for target, start in zip(targets.T, effects.T, strict=True)])
        # How many effects each feature's rows have truly determined.
        determined = np.bincount(levels.owner, levels.counts / (levels.counts + penalties))
        free_rows = max(rows - basis.shape[1] - determined.sum(), rows / 10)
        variance = float((unexplained(targets - marks @ effects) ** 2).sum() / (outputs * free_rows))
        if rounds_left:
            sizes = np.bincount(levels.owner, (effects**2).mean(axis=1))
            by_feature = variance * determined / np.maximum(sizes, np.finfo(np.float64).tiny ** 0.5)
            penalties = by_feature.clip(*_PENALTY_RANGE)[levels.owner]
    return effects, penalties, variance
