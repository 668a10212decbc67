"""Explanations: a seeded estimate of each feature's Shapley value against a few typical rows.

A walk starts at a typical row and takes on the caller's values one feature at a time; each feature is
credited with the change that it makes. A walk's credits sum to the whole change, so their mean does too.
Every order is also walked backwards, which makes the estimate exact up to pairwise interactions.
"""

from collections.abc import Callable, Iterator

import numpy as np

from rowcast.models.arrays import Floats, Integers

_STEPS = 288  # Predictions per explained row, unless one pair of walks per typical row needs more.
_BLOCK_CELLS = 500_000

Score = Callable[[Floats], Floats]


class Shapley:
    """`owners` has the feature of each of the rows' columns. A text has many columns, which switch together."""

    def __init__(self, background: Floats, owners: Integers) -> None:
        typical_rows = len(background)
        features = int(owners.max()) + 1
        affordable_pairs = _STEPS // (2 * typical_rows * features)
        pairs = max(1, min(affordable_pairs, features))

        # RandomState's stream is frozen, so explanations do not change with numpy's version.
        random = np.random.RandomState(0)
        forwards = np.array([random.permutation(features) for _ in range(typical_rows * pairs)])
        backwards = features - 1 - forwards

        # For each walk, the step at which each feature and each column switches, and the column's value until then.
        self._ranks = np.concatenate([forwards, backwards])
        self._column_ranks = self._ranks[:, owners]
        self._starts = np.tile(background, (2 * pairs, 1))
        self.steps = len(self._ranks) * (features + 1)  # Predictions per explained row.

    def explain(self, score: Score, x: Floats, output: Integers) -> tuple[Floats, Floats]:
        """Each row's base and contributions to its own `output` among the columns that `score` returns."""
        base = np.empty(len(x))
        contributions = np.empty((len(x), self._ranks.shape[1]))
        size = max(1, _BLOCK_CELLS // (self.steps * x.shape[1]))
        for start in range(0, len(x), size):
            rows = slice(start, start + size)
            stretches = list(self._walk(score, x[rows], output[rows]))
            paths = np.concatenate(stretches, axis=2)  # (rows, walks, steps)
            credits = np.take_along_axis(np.diff(paths), self._ranks[None], axis=2)  # (rows, walks, features)
            base[rows] = paths[:, :, 0].mean(axis=1)
            contributions[rows] = credits.mean(axis=1)
        return base, contributions

    def _walk(self, score: Score, x: Floats, output: Integers) -> Iterator[Floats]:
        """The scores along the walks, some steps at a time: all the steps of one wide row could take gigabytes."""
        walks, features = self._ranks.shape
        size = max(1, _BLOCK_CELLS // self._column_ranks.size)
        for start in range(0, features + 1, size):
            steps = np.arange(start, min(start + size, features + 1))
            switched = self._column_ranks[:, None, :] < steps[:, None]  # (walks, steps, columns)
            points = np.where(switched, x[:, None, None, :], self._starts[:, None, :])
            scores = score(points.reshape(-1, x.shape[1]))
            scores = scores.reshape(len(x), walks, len(steps), -1)
            yield scores[np.arange(len(x)), :, :, output]
