"""Turns rows into the inputs of a linear model or network."""

from collections.abc import Sequence

import numpy as np

from rowcast.models.columns.column import Feature
from rowcast.models.device import Array, Device
from rowcast.models.parts import Part


class Scaler:
    """Marks categories one-hot, squashes skewed numbers, and takes z-scores.

    Each of its part's arrays has one entry per input:
        source: The feature that the input reads.
        code: The category that it marks, or -1 for a number.
        knee: If above 0, the input is asinh(x / knee), which is like a logarithm but takes any number.
        mean, scale: The statistics of the z-score.
    """

    def __init__(self, part: Part, device: Device) -> None:
        arrays = part.arrays
        put = device.put
        self._arrays = arrays
        self._xp = device.xp
        self.scale = arrays["scale"]

        self._source = put(arrays["source"])
        self._code = put(arrays["code"])
        self._is_mark = self._code >= 0
        self._has_marks = bool((arrays["code"] >= 0).any())

        squashed = np.flatnonzero(arrays["knee"] > 0)
        self._squashed = put(squashed) if len(squashed) else None
        self._knee = put(arrays["knee"][None, squashed])

        self._mean = put(arrays["mean"][None])
        self._inverse_scale = put(1 / arrays["scale"][None])

    def __call__(self, x: Array) -> Array:
        """From (rows, features) without blanks to (rows, inputs)."""
        inputs = self.centred(x)
        inputs *= self._inverse_scale
        return inputs

    def centred(self, x: Array) -> Array:
        """The inputs before they are divided by their scale."""
        xp = self._xp
        if self._has_marks:
            x = x[:, self._source]
            marks = xp.astype(x == self._code, xp.float64)
            x = xp.where(self._is_mark, marks, x)
        if self._squashed is not None:
            x = xp.asarray(x, copy=True)
            x[:, self._squashed] = xp.asinh(x[:, self._squashed] / self._knee)
        return x - self._mean

    def names(self, features: Sequence[Feature]) -> list[str]:
        """What each input is called in the report."""
        names = []
        for source, code in zip(self._arrays["source"], self._arrays["code"], strict=True):
            feature = features[source]
            names.append(feature.name if code < 0 else f"{feature.name} = {feature.categories[code]}")
        return names

    def is_squashed(self, index: int) -> bool:
        return bool(self._arrays["knee"][index] > 0)
