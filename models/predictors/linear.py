"""Linear regression, and multinomial logistic regression where there is a weight column per class."""

from rowcast.models.device import Array
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.predictors.base import Context, Outputs, Parts, Predictor, read_out


class Linear(Predictor):
    def __init__(self, parts: Parts, context: Context) -> None:
        device, arrays, scaler = context.device, parts["weights.safetensors"], parts["scaler.safetensors"]
        self._xp = device.xp
        self._scaler = Scaler(scaler, device)
        # The scale moves into the weights. The mean cannot: a feature far from 0 would lose its digits.
        self._weights = device.put(arrays["weights"].T / scaler["scale"])  # (outputs, inputs)
        self._intercept = device.put(arrays["intercept"][:, None])
        self.cost = arrays["weights"].size

    def predict(self, x: Array) -> Outputs:
        return read_out(self._xp, self._weights @ self._scaler.centred(x).T + self._intercept)
