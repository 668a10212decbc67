"""How well the probability of a positive class sets its rows apart, at every threshold."""

import numpy as np

from rowcast.models.arrays import Floats, Mask


class Ranking:
    """Rows of both classes, counted at each of their different probabilities, from the highest down.

    Attributes:
        found: The positive rows that each threshold answers as such.
        mistaken: The other rows that it answers as positive.
    """

    def __init__(self, probabilities: Floats, is_positive: Mask) -> None:
        negated, rank = np.unique(-probabilities, return_inverse=True)
        self.thresholds = -negated
        self.found = np.cumsum(np.bincount(rank, is_positive))
        self.mistaken = np.cumsum(np.bincount(rank, ~is_positive))

    def auc(self) -> float:
        """The chance that a positive row has a higher probability than another, with ties as half."""
        found = np.concatenate([[0], self.found])
        area = np.diff(self.mistaken, prepend=0) @ (found[1:] + found[:-1]) / 2
        return float(area / (self.found[-1] * self.mistaken[-1]))

    def average_precision(self) -> float:
        precisions = self.found / (self.found + self.mistaken)
        return float(np.diff(self.found, prepend=0) @ precisions / self.found[-1])

    def at(self, threshold: float) -> tuple[float, float | None, float]:
        """The share of the rows that is answered as positive, the precision if any is, and the recall."""
        count = np.count_nonzero(self.thresholds >= threshold)
        if not count:
            return 0, None, 0
        found = self.found[count - 1]
        answered = found + self.mistaken[count - 1]
        return answered / (self.found[-1] + self.mistaken[-1]), found / answered, found / self.found[-1]

    def balanced_threshold(self) -> float:
        """The one with the best F1 score, to two significant figures."""
        half_f1 = self.found / (self.found + self.mistaken + self.found[-1])
        best = max(self.thresholds[half_f1.argmax()], 1e-6)
        step = 10 ** (np.floor(np.log10(best)) - 1)
        return float(f"{best // step * step:.2g}")
