"""Linear regression, and multinomial logistic regression."""

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.device import Array
from rowcast.models.encoders.inputs import Encoded
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context
from rowcast.models.predictors.descriptions import Description, Weights
from rowcast.models.predictors.scorer import Scorer

_LOOKUP_COST = 100
_FEWEST_SHOWN_ROWS = 5


class Linear(Scorer):
    """Its arrays are `weights` (inputs, outputs) and `intercept` (outputs), with an output per class or one in all.

    It adds the `effects` (levels, outputs) of a row's levels if it has those, and what a row's texts are worth.
    """

    def __init__(self, part: Part, context: Context) -> None:
        super().__init__(part, context)
        device = context.device
        self._features = context.features
        self._arrays = arrays = part.arrays
        self._encoder = Scaler(part.parts["encoder"], device)
        self._weights = device.put(arrays["weights"].T / self._encoder.arrays["scale"])  # (outputs, inputs)
        self._intercept = device.put(arrays["intercept"][:, None])
        self._effects = device.put(np.ascontiguousarray(arrays["effects"].T)) if "effects" in arrays else None
        self._texts = sum(feature.type.has_words for feature in context.features)

        lookups = 0 if self._effects is None else len(context.features)
        self.cost = arrays["weights"].size + lookups * (_LOOKUP_COST + len(arrays["intercept"]))
        self.width = max(*arrays["weights"].shape, self._inputs.width, lookups * len(arrays["intercept"]))

    def scores(self, encoded: Encoded) -> Array:
        y = self._weights @ self._encoder(encoded.numbers) + self._intercept
        if self._effects is not None:
            y += self._effects[:, encoded.levels].sum(1)
        if self._texts and encoded.from_words is not None:
            y += encoded.from_words.reshape(y.shape[0], self._texts, y.shape[1]).sum(1)
        return y

    def describe(self, sample: Floats) -> list[Description]:
        scaling = self._encoder.arrays
        is_bent = "low" in scaling and len(set(scaling["source"])) < len(scaling["source"])
        if is_bent:
            return []  # The weights of a line's pieces say little. The report draws the line.
        encoded = self._inputs(sample)
        names = [self._inputs.names[source] for source in scaling["source"]]
        slopes = self._arrays["weights"] / scaling["scale"][:, None]
        per_unit: list[float | None] = slopes[:, 0].tolist()
        # The deviations are measured, since a recipe may have left some inputs unscaled.
        per_deviation = [*(slopes * self._encoder(encoded.numbers).std(axis=1)[:, None])]
        for index, source in enumerate(scaling["source"]):
            if self._features[source].type.is_moment:
                per_unit[index] = None

        if encoded.levels is not None:
            counts = np.bincount(encoded.levels.ravel())[: len(self._arrays["effects"]) - 1]
            for level in np.flatnonzero(counts >= _FEWEST_SHOWN_ROWS).tolist():
                if name := self._inputs.level_name(level):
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
