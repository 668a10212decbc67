"""Least squares in which the rows themselves say how strongly each group of weights is drawn towards zero.

This is empirical Bayes. A postcode with eight rows counts, while the values of a number that is truly a quantity
get next to no effects of their own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from rowcast.models.arrays import Floats, Integers, Mask

_ROUNDS = 6
_PENALTY_RANGE = (1e-4, 1e6)  # In rows: a level with as many rows as its penalty gets half its effect.
_ROUGH_STEPS = 40
_FINE_STEPS = 200


@dataclass(frozen=True)
class Penalised:
    """Inputs whose weights are drawn towards zero.

    Attributes:
        matrix: The sparse (rows, inputs).
        group: For each input, the group whose penalty it shares.
        overlaps: For each input, whether it has rows in common with others of its group, as one-hot marks do not.
    """

    matrix: Any
    group: Integers
    overlaps: Mask


@dataclass(frozen=True)
class Ridge:
    weights: Floats  # (penalised inputs, outputs)
    penalties: Floats
    variance: float  # Of what is left unexplained.


def fit_ridge(free: Floats, penalised: Penalised, targets: Floats, exactly: bool = True) -> Ridge:
    """`free` are the inputs without a penalty, with a column of ones among them. `targets` is (rows, outputs)."""
    matrix = penalised.matrix
    transposed = matrix.T
    group = penalised.group
    basis = linalg.orth(free, rcond=1e-10)
    sizes = np.bincount(matrix.indices, matrix.data**2, len(group)).astype(np.float64)

    def unexplained(y: Floats) -> Floats:
        """What the free inputs leave of `y`. Taking that out of everything takes them out of the problem."""
        remainder: Floats = y - basis @ (basis.T @ y)
        return remainder

    def times_normal(weights: Floats) -> Floats:
        product: Floats = transposed @ unexplained(matrix @ weights) + penalties[:, None] * weights
        return product

    # Solving for random signs as well shows how much overlapping inputs have determined (Hutchinson's estimate).
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(group), int(penalised.overlaps.any())))
    signs *= penalised.overlaps[:, None]
    rows, outputs = targets.shape
    wanted = transposed @ unexplained(targets)
    solution = np.zeros((len(group), outputs + signs.shape[1]))
    by_group = np.full(group[-1] + 1, 2.0)
    penalties = by_group[group]
    for _ in range(_ROUNDS):
        probe = signs * np.sqrt(penalties)[:, None]
        solution = _solve(times_normal, np.hstack([wanted, probe]), solution, sizes + penalties, _ROUGH_STEPS)
        weights = solution[:, :outputs]
        probed = 1 - (probe * solution[:, outputs:]).sum(axis=1)
        determined = np.bincount(group, np.where(penalised.overlaps, probed, sizes / (sizes + penalties)))
        # The estimate is rough, and too low a one would lift a penalty altogether.
        determined = np.maximum(determined, np.bincount(group, penalised.overlaps) > 0)

        free_rows = max(rows - basis.shape[1] - determined.sum(), rows / 10)
        variance = float((unexplained(targets - matrix @ weights) ** 2).sum() / (outputs * free_rows))
        squares = np.maximum(np.bincount(group, (weights**2).mean(axis=1)), 1e-150)
        by_group = (variance * determined / squares).clip(*_PENALTY_RANGE)
        penalties = by_group[group]
    if exactly:
        weights = _solve(times_normal, wanted, weights, sizes + penalties, _FINE_STEPS)
    return Ridge(weights, penalties, variance)


def _solve(times: Callable[[Floats], Floats], wanted: Floats, start: Floats, diagonal: Floats, steps: int) -> Floats:
    """Conjugate gradients for several columns at once, which scipy's take one by one at several times the cost."""
    solution = start.copy()
    residual = wanted - times(solution)
    direction = residual / diagonal[:, None]
    size = (residual * direction).sum(axis=0)
    enough = 1e-12 * (wanted**2 / diagonal[:, None]).sum(axis=0)
    for _ in range(steps):
        if (size <= enough).all():
            break
        product = times(direction)
        step = size / np.maximum((direction * product).sum(axis=0), 1e-300)
        solution += step * direction
        residual -= step * product
        guided = residual / diagonal[:, None]
        new_size = (residual * guided).sum(axis=0)
        direction = guided + new_size / np.maximum(size, 1e-300) * direction
        size = new_size
    return solution
