"""The mean of some ReLU networks of one shape, run straight from their torch state dict."""

import numpy as np

from rowcast.models.device import Array
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.predictors.base import Context, Outputs, Parts, Predictor, read_out


class Network(Predictor):
    def __init__(self, parts: Parts, context: Context) -> None:
        device, arrays = context.device, parts["network.safetensors"]
        # In float32 a row's result would depend visibly on its batch mates, through BLAS's choice of kernel.
        state = {
            name: device.put(np.array(a.mT if a.ndim > 1 else a, np.float64, order="C")) for name, a in arrays.items()
        }
        depth = sum(name.startswith("weights.") for name in state)
        self._xp = device.xp
        self._scaler = Scaler(parts["scaler.safetensors"], device)
        self._layers = [(state[f"weights.{i}"], state[f"biases.{i}"]) for i in range(depth)]
        self._mean, self._scale = state["target_mean"][0], state["target_scale"][0]
        self._zero = device.put(np.zeros(()))
        self.cost = sum(array.size for array in arrays.values())

    def predict(self, x: Array) -> Outputs:
        xp = self._xp
        y = self._scaler(x).T
        for depth, (weights, biases) in enumerate(self._layers):  # (members, out, in), (members, out, 1)
            y = weights @ (xp.maximum(y, self._zero) if depth else y)
            y += biases
        y = xp.sum(y, axis=0) / y.shape[0] if y.shape[0] > 1 else y[0]
        return read_out(xp, y * self._scale + self._mean)
