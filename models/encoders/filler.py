"""The one place where blanks are filled."""

from collections.abc import Sequence

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.columns.column import Feature


class Filler:
    """Gives each blank its feature's typical value."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.typical = np.array([[feature.typical for feature in features]])

    def __call__(self, x: Floats) -> Floats:
        return np.where(np.isnan(x), self.typical, x)
