"""The width of a strategy's 90% prediction interval, as it varies with the prediction."""

import numpy as np

from rowcast.models.arrays import FEW_ROWS, Floats
from rowcast.models.manifest import Interval


class HalfWidth:
    def __init__(self, interval: Interval) -> None:
        self._knots = np.array(interval.knots)
        self._widths = np.array(interval.half_widths)
        self._gaps = np.diff(self._knots)[:, None]
        self._slopes = np.diff(self._widths) / self._gaps[:, 0]

    def __call__(self, value: Floats) -> Floats:
        if len(value) <= FEW_ROWS:
            widths: Floats = np.interp(value, self._knots, self._widths)
        else:
            # np.interp searches the knots for each row, which is slow. A sum of ramps gives the same line.
            ramps = np.clip(value - self._knots[:-1, None], 0, self._gaps)
            widths = np.maximum(self._slopes @ ramps + self._widths[0], 0)
        return widths
