"""The one place where blanks are filled."""

from collections.abc import Sequence

import numpy as np

from rowcast.models.arrays import BLANK, Floats
from rowcast.models.columns.column import Feature
from rowcast.models.device import CPU, Array, Device


class Filler:
    """Gives blanks their features' typical values. There is one for each of the two sorts of blank."""

    def __init__(self, fills: Sequence[float], device: Device) -> None:
        self._xp = device.xp
        self._fills = device.put(np.array([fills], np.float64))
        self._is_idle = bool(np.isnan(fills).all())

    @classmethod
    def of_new_blanks(cls, features: Sequence[Feature]) -> Filler:
        """For the features that training never saw blank. A model does this before any predictor gets the rows."""
        return cls([BLANK if feature.blanks or feature.verbatim else _fill(feature) for feature in features], CPU)

    @classmethod
    def of_known_blanks(cls, features: Sequence[Feature], device: Device = CPU) -> Filler:
        """For the other features. A predictor does this itself, once it has made what use it can of their blanks."""
        return cls([_fill(feature) if feature.blanks else BLANK for feature in features], device)

    def __call__(self, x: Array) -> Array:
        if self._is_idle:
            return x
        return self._xp.where(self._xp.isnan(x), self._fills, x)


def typical_row(features: Sequence[Feature]) -> Floats:
    return np.array([[feature.typical for feature in features]])


def _fill(feature: Feature) -> float:
    return feature.type.fill(feature.typical)
