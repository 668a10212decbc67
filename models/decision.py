"""Which of two classes is answered."""

from typing import NamedTuple

import numpy as np

from rowcast.models.predictors.base import Outputs


class Decision(NamedTuple):
    """The positive class is answered from a probability of `threshold` up."""

    positive: int
    threshold: float

    def applied_to(self, outputs: Outputs) -> Outputs:
        if "probabilities" not in outputs:
            return outputs
        is_positive = outputs["probabilities"][:, self.positive] >= self.threshold
        return outputs | {"class": (is_positive == bool(self.positive)).astype(np.int64)}


def is_probability(number: object) -> bool:
    return isinstance(number, int | float | np.floating) and not isinstance(number, bool) and bool(0 <= number <= 1)
