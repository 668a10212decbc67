"""Linear regression, and multinomial logistic regression."""

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.device import Array
from rowcast.models.encoders.levels import Levels
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context, Outputs, Predictor, read_out
from rowcast.models.predictors.descriptions import Description, Weights

_LOOKUP_COST = 100
_FEWEST_SHOWN_ROWS = 5


class Linear(Predictor):
    """Its arrays are `weights` (inputs, outputs) and `intercept` (outputs), with an output per class or one in all.

    If it holds a "levels" part, it adds the `effects` (levels, outputs) of a row's levels.
    """

    def __init__(self, part: Part, context: Context) -> None:
        device = context.device
        self._xp = device.xp
        self._features = context.features
        self._arrays = arrays = part.arrays
        self._encoder = Scaler(part.parts["encoder"], context.features, device)
        self.cost = arrays["weights"].size
        self.width = max(arrays["weights"].shape)

        # Dividing the weights by the scale spares dividing each row. The mean cannot move into the intercept
        # in the same way, because a feature far from 0 would then lose its digits.
        self._weights = device.put(arrays["weights"].T / self._encoder.scale)  # (outputs, inputs)
        self._intercept = device.put(arrays["intercept"][:, None])

        self._levels = None
        if "levels" in part.parts:
            self._levels = Levels(part.parts["levels"], device)
            self._effects = device.put(np.ascontiguousarray(arrays["effects"].T))
            looked_up = self._levels.features * len(arrays["intercept"])
            self.cost += looked_up + _LOOKUP_COST * self._levels.features
            self.width = max(self.width, looked_up)

    def predict(self, x: Array) -> Outputs:
        y = self._weights @ self._encoder.centred(x).T + self._intercept
        if self._levels is not None:
            y += self._xp.sum(self._effects[:, self._levels(x)], axis=1)
        return read_out(self._xp, y)

    def describe(self, sample: Floats) -> list[Description]:
        encoder = self._encoder
        names = encoder.feature_names()
        weights = self._arrays["weights"]
        slopes = (weights[:, 0] / encoder.scale).tolist()
        per_unit = [None if encoder.is_squashed(index) else slope for index, slope in enumerate(slopes)]
        # The deviations are measured, since a recipe may have left some inputs unscaled.
        per_deviation = [*(weights * encoder(sample).std(axis=0)[:, None])]

        if self._levels is not None:
            counts = np.bincount(self._levels(sample).ravel())[: self._levels.unknown]
            for level in np.flatnonzero(counts >= _FEWEST_SHOWN_ROWS).tolist():
                if name := self._levels.name(level, self._features):
                    effect = self._arrays["effects"][level]
                    share = counts[level] / len(sample)
                    names.append(name)
                    per_unit.append(float(effect[0]))
                    per_deviation.append(effect * np.sqrt(share * (1 - share)))
        if not names:
            return []

        effects = np.array(per_deviation)
        if effects.shape[1] > 1:
            # Only the differences between logits mean anything.
            effects -= effects.mean(axis=1, keepdims=True)
        return [Weights(names, per_unit, effects)]
