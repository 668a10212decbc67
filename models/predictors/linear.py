"""Linear regression, and multinomial logistic regression."""

from rowcast.models.arrays import Floats
from rowcast.models.device import Array
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context, Outputs, Predictor, read_out
from rowcast.models.predictors.descriptions import Description, Weights


class Linear(Predictor):
    """Its arrays are `weights` (inputs, outputs) and `intercept` (outputs), with an output per class or one in all."""

    def __init__(self, part: Part, context: Context) -> None:
        device = context.device
        self._xp = device.xp
        self._features = context.features
        self._encoder = Scaler(part.parts["encoder"], device)
        self._fitted_weights = part.arrays["weights"]
        self.cost = self._fitted_weights.size
        self.width = max(self._fitted_weights.shape)

        # Dividing the weights by the scale spares dividing each row. The mean cannot move into the intercept
        # in the same way, because a feature far from 0 would then lose its digits.
        self._weights = device.put(self._fitted_weights.T / self._encoder.scale)  # (outputs, inputs)
        self._intercept = device.put(part.arrays["intercept"][:, None])

    def predict(self, x: Array) -> Outputs:
        inputs = self._encoder.centred(x)
        return read_out(self._xp, self._weights @ inputs.T + self._intercept)

    def describe(self, sample: Floats) -> list[Description]:
        encoder = self._encoder
        weights = self._fitted_weights
        if weights.shape[1] > 1:
            # Only the differences between logits mean anything.
            weights = weights - weights.mean(axis=1, keepdims=True)
        slopes = (weights[:, 0] / encoder.scale).tolist()
        per_unit = [None if encoder.is_squashed(index) else slope for index, slope in enumerate(slopes)]
        # The deviations are measured, since a recipe may have left some inputs unscaled.
        deviations = encoder(sample).std(axis=0)
        return [Weights(encoder.names(self._features), per_unit, weights * deviations[:, None])]
