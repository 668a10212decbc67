"""Picks and scales the inputs of a linear model or network."""

import numpy as np

from rowcast.models.device import Array, Device
from rowcast.models.parts import Part


class Scaler:
    """Cuts numbers to stretches, squashes skewed ones, and takes z-scores.

    Each of its part's arrays has one entry per input:
        source: The number that the input reads.
        code: If it is not -1, the input is a mark of whether the number equals it.
        low, high: The input is held between them. One number in several stretches makes a line that can bend at
            their ends. A part may lack both.
        knee: If above 0, the input is asinh(x / knee), which is like a logarithm but takes any number.
        mean, scale: The statistics of the z-score.
    """

    def __init__(self, part: Part, device: Device) -> None:
        arrays = part.arrays
        put = device.put
        self._xp = device.xp
        self.arrays = arrays

        self._source = put(arrays["source"])
        self._reads_in_order = np.array_equal(arrays["source"], np.arange(len(arrays["source"])))
        self._code = put(arrays["code"][:, None])
        self._is_mark = self._code >= 0
        self._has_marks = bool((arrays["code"] >= 0).any())
        self._stretches = (put(arrays["low"][:, None]), put(arrays["high"][:, None])) if "low" in arrays else None

        squashed = np.flatnonzero(arrays["knee"] > 0)
        self._squashed = put(squashed) if len(squashed) else None
        self._knee = put(arrays["knee"][squashed, None])
        self._mean = put(arrays["mean"][:, None])

    def __call__(self, numbers: Array) -> Array:
        """From (numbers, rows) to (inputs, rows), which have yet to be divided by their scale.

        A predictor divides its weights instead. The mean cannot move into its intercept in the same way, because
        a number far from 0 would then lose its digits.
        """
        xp = self._xp
        x = numbers[: self._mean.shape[0]] if self._reads_in_order else numbers[self._source]
        if self._has_marks:
            x = xp.where(self._is_mark, xp.astype(x == self._code, xp.float64), x)
        if self._stretches:
            low, high = self._stretches
            x = xp.minimum(xp.maximum(x, low), high)
        if self._squashed is not None:
            x = xp.asarray(x, copy=True)
            x[self._squashed] = xp.asinh(x[self._squashed] / self._knee)
        return x - self._mean
