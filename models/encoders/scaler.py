"""Turns features into the inputs of a linear model or network: one-hot, squashed, then z-scored."""

from typing import Any

import numpy as np

from rowcast.models.device import Array, Device


class Scaler:
    """Each array has one entry per input.

    source: the feature that it reads
    code: the category that it marks, or -1 for a number
    knee: where it is above 0 the input is asinh(x / knee), a logarithm that any number has
    mean, scale: the z-score's statistics
    """

    def __init__(self, arrays: dict[str, Any], device: Device) -> None:
        self._xp, put = device.xp, device.put
        self._source, self._code = put(arrays["source"]), put(arrays["code"])
        self._mean, self._inverse_scale = put(arrays["mean"][None]), put(1 / arrays["scale"][None])
        self._selects = bool((arrays["code"] >= 0).any())
        self._marks = self._code >= 0
        squashed = np.flatnonzero(arrays["knee"] > 0)
        self._squashed = put(squashed) if len(squashed) else None
        self._knee = put(arrays["knee"][None, squashed])

    def __call__(self, x: Array) -> Array:
        z = self.centred(x)
        z *= self._inverse_scale
        return z

    def centred(self, x: Array) -> Array:
        """The inputs before they are divided by their scale."""
        xp = self._xp
        if self._selects:
            x = x[:, self._source]
            x = xp.where(self._marks, xp.astype(x == self._code, xp.float64), x)
        if self._squashed is not None:
            x = xp.asarray(x, copy=True)
            x[:, self._squashed] = xp.asinh(x[:, self._squashed] / self._knee)
        return x - self._mean
