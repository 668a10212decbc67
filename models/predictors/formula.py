"""A number from a classifier: a weighted sum of features plus the predicted class's base."""

import numpy as np

from rowcast.models import predictors
from rowcast.models.device import Array
from rowcast.models.predictors.base import Context, Outputs, Parts, Predictor


class Formula(Predictor):
    def __init__(self, parts: Parts, context: Context) -> None:
        formula, put = parts["formula.json"], context.device.put
        self._classifier = predictors.KINDS[formula["classifier"]](parts, context)
        self._terms = put(np.array([formula["terms"].get(f.name, 0) for f in context.features], np.float64))
        self._bases = put(np.array([formula["bases"][label] for label in context.classes], np.float64))
        self.rules, self.cost = self._classifier.rules, self._classifier.cost

    def predict(self, x: Array) -> Outputs:
        outputs = self._classifier.predict(x)
        return {"value": x @ self._terms + self._bases[outputs["class"]], **outputs}
