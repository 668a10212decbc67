"""Linear regression, and multinomial logistic regression where there is a weight column per class."""

from models.device import Array
from models.predictors.base import Context, Outputs, Parts, Predictor, read_out
from models.predictors.scaler import Scaler


class Linear(Predictor):
    def __init__(self, parts: Parts, context: Context) -> None:
        device, arrays = context.device, parts["weights.safetensors"]
        self._xp = device.xp
        self._scaler = Scaler(parts["scaler.safetensors"], device)
        self._weights = device.put(arrays["weights"].T)  # (outputs, inputs)
        self._intercept = device.put(arrays["intercept"][:, None])
        self.cost = arrays["weights"].size

    def predict(self, x: Array) -> Outputs:
        return read_out(self._xp, self._weights @ self._scaler(x).T + self._intercept)
