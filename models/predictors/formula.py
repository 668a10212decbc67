"""A number from a classifier."""

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.columns.column import ClassFormula
from rowcast.models.device import Array
from rowcast.models.encoders.filler import Filler
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context, Outputs, Predictor
from rowcast.models.predictors.descriptions import Description


class Formula(Predictor):
    """A weighted sum of features, plus the base of the class that its "classifier" part predicts."""

    def __init__(self, part: Part, context: Context) -> None:
        self._equation = ClassFormula(terms=part.data["terms"], bases=part.data["bases"])
        terms = [self._equation.terms.get(feature.name, 0) for feature in context.features]
        bases = [self._equation.bases[label] for label in context.classes]
        self._terms = context.device.put(np.array(terms, np.float64))
        self._bases = context.device.put(np.array(bases, np.float64))

        self._fill = Filler.of_known_blanks(context.features, context.device)
        self._classifier = context.build(part.parts["classifier"])
        self.rules = self._classifier.rules
        self.cost = self._classifier.cost
        self.width = self._classifier.width

    def predict(self, x: Array) -> Outputs:
        outputs = self._classifier.predict(x)
        value = self._fill(x[:, : self._terms.shape[0]]) @ self._terms + self._bases[outputs["class"]]
        return {"value": value, **outputs}

    def describe(self, sample: Floats) -> list[Description]:
        return [self._equation, *self._classifier.describe(sample)]
