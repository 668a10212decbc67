"""Turns rows into the inputs of a linear model or network."""

from collections.abc import Sequence

import numpy as np

from rowcast.models.columns.column import Feature
from rowcast.models.device import Array, Device
from rowcast.models.encoders.filler import Filler
from rowcast.models.encoders.levels import Levels
from rowcast.models.parts import Part


class Scaler:
    """Marks common values one-hot, squashes skewed numbers, and takes z-scores.

    It reads columns: the features with their blanks filled, and if it holds a "levels" part, then each looked-up
    feature's level, and then the target's means for the levels of those that have many.

    These of its part's arrays have one entry per input:
        source: The column that the input reads.
        code: The category or level that it marks, or -1 for a number.
        knee: If above 0, the input is asinh(x / knee), which is like a logarithm but takes any number.
        mean, scale: The statistics of the z-score.

    With levels, there are also:
        averaged: The positions, among the looked-up features, of those that have means.
        means: (levels, outputs)
    """

    def __init__(self, part: Part, features: Sequence[Feature], device: Device) -> None:
        arrays = part.arrays
        put = device.put
        self._arrays = arrays
        self._features = features
        self._xp = device.xp
        self.scale = arrays["scale"]

        self._fill = Filler.of_known_blanks(features, device)
        self._levels = None
        if "levels" in part.parts:
            self._levels = Levels(part.parts["levels"], device)
            self._averaged = put(arrays["averaged"])
            self._means = put(np.ascontiguousarray(arrays["means"].T))

        self._source = put(arrays["source"])
        self._reads_all = np.array_equal(arrays["source"], np.arange(len(features))) and self._levels is None
        self._code = put(arrays["code"])
        self._is_mark = self._code >= 0
        self._has_marks = bool((arrays["code"] >= 0).any())

        squashed = np.flatnonzero(arrays["knee"] > 0)
        self._squashed = put(squashed) if len(squashed) else None
        self._knee = put(arrays["knee"][None, squashed])

        self._mean = put(arrays["mean"][None])
        self._inverse_scale = put(1 / arrays["scale"][None])

    def __call__(self, x: Array) -> Array:
        """From (rows, features) to (rows, inputs)."""
        inputs = self.centred(x)
        inputs *= self._inverse_scale
        return inputs

    def centred(self, x: Array) -> Array:
        """The inputs before they are divided by their scale."""
        xp = self._xp
        x = self._fill(x) if self._levels is None else self._columns(x, self._levels(x))
        if not self._reads_all:
            x = x[:, self._source]
        if self._has_marks:
            marks = xp.astype(x == self._code, xp.float64)
            x = xp.where(self._is_mark, marks, x)
        if self._squashed is not None:
            x = xp.asarray(x, copy=True)
            x[:, self._squashed] = xp.asinh(x[:, self._squashed] / self._knee)
        return x - self._mean

    def _columns(self, x: Array, levels: Array) -> Array:
        xp = self._xp
        means = self._means[:, levels[self._averaged]]  # (outputs, averaged features, rows)
        means = xp.reshape(means, (means.shape[0] * means.shape[1], x.shape[0]))
        return xp.concat([self._fill(x).T, xp.astype(levels, xp.float64), means]).T

    def feature_names(self) -> list[str]:
        """What the report calls each input, where all are numbers."""
        return [self._features[source].name for source in self._arrays["source"]]

    def is_squashed(self, index: int) -> bool:
        return bool(self._arrays["knee"][index] > 0)
