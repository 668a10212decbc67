"""The width of a strategy's 90% prediction interval, as it varies with the prediction."""

import numpy as np

from rowcast.models.columns.column import FEW_ROWS, Floats
from rowcast.models.manifest import Interval


class HalfWidth:
    def __init__(self, interval: Interval) -> None:
        self._knots, self._widths = np.array(interval.knots), np.array(interval.half_widths)
        self._gaps = np.diff(self._knots)[:, None]
        self._slopes = np.diff(self._widths) / self._gaps[:, 0]

    def __call__(self, value: Floats) -> Floats:
        if len(value) <= FEW_ROWS:
            widths: Floats = np.interp(value, self._knots, self._widths)
        else:  # The same line as a sum of ramps, without np.interp's slow search for each row.
            ramps = np.clip(value - self._knots[:-1, None], 0, self._gaps)
            widths = np.maximum(self._slopes @ ramps + self._widths[0], 0)
        return widths
