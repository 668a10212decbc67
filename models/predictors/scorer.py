"""What the predictors that can be members of a blend have in common."""

from abc import abstractmethod

from rowcast.models.device import Array
from rowcast.models.encoders.inputs import Encoded, Inputs
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context, Outputs, Predictor


class Scorer(Predictor):
    """Encodes rows by its "inputs" part, and gives them scores: one value, or a logit for each class."""

    def __init__(self, part: Part, context: Context) -> None:
        self._xp = context.device.xp
        self._inputs = Inputs(part.parts.get("inputs"), context.features, context.device)

    @abstractmethod
    def scores(self, encoded: Encoded) -> Array:
        """(outputs, rows), because numpy is quickest along long rows."""

    def predict(self, x: Array) -> Outputs:
        xp = self._xp
        y = self.scores(self._inputs(x))
        if y.shape[0] == 1:
            return {"value": y[0]}
        weights = xp.exp(y - xp.max(y, axis=0))
        probabilities = weights / xp.sum(weights, axis=0)
        return {"class": xp.argmax(y, axis=0), "probabilities": probabilities.T}
