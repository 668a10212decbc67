"""Explanations: a seeded estimate of each feature's Shapley value against a few typical rows.

A walk starts at a typical row and takes on the caller's values one feature at a time; each feature is
credited with the change that it makes. A walk's credits sum to the whole change, so their mean does too.
Every order is also walked backwards, which makes the estimate exact up to pairwise interactions.
"""

from collections.abc import Callable

import numpy as np

from models.columns import Floats, Integers

_STEPS = 288  # Predictions per explained row, unless one pair of walks per typical row needs more.
_BLOCK_CELLS = 500_000


class Shapley:
    def __init__(self, background: Floats) -> None:
        typical, features = background.shape
        pairs = max(1, min(_STEPS // (2 * typical * features), features))
        # RandomState's stream is frozen, so explanations do not change with numpy's version.
        random = np.random.RandomState(0)
        ranks = np.array([random.permutation(features) for _ in range(typical * pairs)])
        self._ranks = np.concatenate([ranks, features - 1 - ranks])  # (walks, features): when each switches
        self._starts = np.tile(background, (2 * pairs, 1))  # (walks, features)

    def explain(self, score: Callable[[Floats], Floats], x: Floats, output: Integers) -> tuple[Floats, Floats]:
        """Each row's base and contributions to its own `output` among the columns that `score` returns."""
        walks, features = self._ranks.shape
        switched = self._ranks[:, None, :] < np.arange(features + 1)[:, None]  # (walks, steps, features)
        base, contributions = np.empty(len(x)), np.empty(x.shape)
        size = max(1, _BLOCK_CELLS // switched.size)
        for start in range(0, len(x), size):
            rows = slice(start, start + size)
            points = np.where(switched, x[rows, None, None, :], self._starts[:, None, :])
            scores = score(points.reshape(-1, features)).reshape(len(points), walks, features + 1, -1)
            paths = scores[np.arange(len(points)), :, :, output[rows]]  # (rows, walks, steps)
            base[rows] = paths[:, :, 0].mean(axis=1)
            contributions[rows] = np.take_along_axis(np.diff(paths), self._ranks[None], axis=2).mean(axis=1)
        return base, contributions
