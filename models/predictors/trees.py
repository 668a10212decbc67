"""Boosted oblivious trees, run from arrays."""

import numpy as np

from rowcast.models.device import Array
from rowcast.models.encoders.inputs import Encoded
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context
from rowcast.models.predictors.scorer import Scorer

_CELLS_PER_BLOCK_ROW = 256
_COST_PER_LEAF = 60  # A lookup takes as long as this many multiply-adds of a matrix product.


class Trees(Scorer):
    """An oblivious tree asks all rows the same question at each depth, so its answers are the bits of a leaf's index.

    Its arrays are:
        source, border: For each different question, the number that it asks about, and what that must exceed.
        questions: (depth, trees), from the question that gives the highest bit.
        leaves: (trees, 2 ** depth, sums)
        mixing: (outputs, sums), and `intercept` (outputs), which turn the sums over all trees into scores.
    """

    def __init__(self, part: Part, context: Context) -> None:
        super().__init__(part, context)
        arrays = part.arrays
        put = context.device.put
        trees, leaves, sums = arrays["leaves"].shape
        self._source = put(arrays["source"])
        self._border = put(arrays["border"][:, None])
        self._questions = put(arrays["questions"].ravel())
        self._shape = arrays["questions"].shape
        self._first_leaf = put(leaves * np.arange(trees)[:, None])
        self._leaves = put(arrays["leaves"].astype(np.float64).reshape(trees * leaves, sums))
        self._cells_at_once = _CELLS_PER_BLOCK_ROW * context.device.block_rows
        self._ones = put(np.ones(trees))  # A product sums many short rows sooner than `sum` does.
        self._mixing = put(arrays["mixing"])
        self._intercept = put(arrays["intercept"][:, None])
        self.cost = _COST_PER_LEAF * trees * (sums + 1)
        self.width = max(self._inputs.width, len(arrays["source"]), trees)

    def scores(self, encoded: Encoded) -> Array:
        xp = self._xp
        # The library that grew the trees compares in float32.
        numbers = xp.astype(encoded.numbers, xp.float32)
        answers = xp.astype(xp.take(numbers, self._source, axis=0) > self._border, xp.uint8)  # (questions, rows)
        bits = xp.take(answers, self._questions, axis=0).reshape(*self._shape, numbers.shape[1])
        index, *lower_bits = bits  # (trees, rows)
        for bit in lower_bits:
            index += index
            index += bit
        leaf = xp.astype(index, xp.int64)
        leaf += self._first_leaf
        return self._mixing @ self._sums(leaf).T + self._intercept

    def _sums(self, leaf: Array) -> Array:
        """From (trees, rows) to (rows, sums). Trees are taken so many at a time that their leaves stay in the cache."""
        trees, rows = leaf.shape
        sums = self._leaves.shape[1]
        step = max(1, self._cells_at_once // max(1, rows * sums))
        total: Array = 0
        for start in range(0, trees, step):
            some = leaf[start : start + step]
            values = self._xp.take(self._leaves, some.reshape(-1), axis=0)
            total += self._ones[: some.shape[0]] @ values.reshape(some.shape[0], rows * sums)
        return total.reshape(rows, sums)
