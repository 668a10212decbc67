"""Half the width of a strategy's 90% prediction interval."""

from collections.abc import Sequence

import numpy as np

from rowcast.models.arrays import FEW_ROWS, Floats, Integers
from rowcast.models.columns.column import Feature
from rowcast.models.manifest import Interval


class HalfWidth:
    """It follows the prediction, and grows for a row that has blanks, or values that training never saw."""

    def __init__(self, interval: Interval, features: Sequence[Feature]) -> None:
        self._knots = np.array(interval.knots)
        self._widths = np.array(interval.half_widths)
        slopes = np.diff(self._widths) / np.diff(self._knots)
        self._bends = np.diff(slopes, prepend=0)  # How much the slope changes at each knot but the last.
        self._distances = self._knots[:-1] - self._knots[0]
        self._offset = self._widths[0] - self._bends @ self._distances

        self._if_blank = np.array(interval.if_blank)
        self._per_unit_beyond = np.array(interval.per_unit_beyond)
        self._low = np.array([feature.low for feature in features])
        self._high = np.array([feature.high for feature in features])

    def __call__(self, value: Floats, rows: Integers | slice, unusual: Floats) -> Floats:
        """`unusual` has the entries of those `rows` that may need more than the usual width."""
        widths = self.usual(value)
        if len(unusual) and len(self._if_blank):
            # The usual error does not depend on what is unknown here, so their squares add up.
            widths[rows] = np.hypot(widths[rows], self.doubt(unusual))
        return widths

    def usual(self, value: Floats) -> Floats:
        if len(value) <= FEW_ROWS:
            widths: Floats = np.interp(value, self._knots, self._widths)
        else:
            # np.interp searches the knots for each row, which is slow. A sum of ramps gives the same line.
            distance = np.minimum(value, self._knots[-1]) - self._knots[0]
            ramps = np.maximum(distance, self._distances[:, None])
            widths = np.maximum(self._bends @ ramps + self._offset, 0)
        return widths

    def doubt(self, x: Floats) -> Floats:
        """Features often go together, so their doubts add up in full. An unseen category is 1 beyond the range."""
        beyond = np.fmax(np.maximum(self._low - x, x - self._high), 0)  # Of NaN and 0, fmax gives 0.
        doubt: Floats = beyond @ self._per_unit_beyond + np.isnan(x) @ self._if_blank
        return doubt
