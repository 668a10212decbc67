"""The mean of some ReLU networks of one shape, run straight from their torch state dict."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rowcast.models.arrays import Floats
from rowcast.models.device import Array
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context, Outputs, Predictor, read_out


class Network(Predictor):
    """Its arrays are the state dict of `rowcast.training.fitters.network.Ensemble`."""

    def __init__(self, part: Part, context: Context) -> None:
        device = context.device
        self._xp = device.xp
        self._encoder = Scaler(part.parts["encoder"], context.features, device)
        self.cost = sum(array.size for array in part.arrays.values())

        state = {name: device.put(_for_serving(array)) for name, array in part.arrays.items()}
        depth = sum(name.startswith("weights.") for name in state)
        # Weights are (members, outputs, inputs), and biases are (members, outputs, 1).
        self._layers = [(state[f"weights.{index}"], state[f"biases.{index}"]) for index in range(depth)]
        self.width = max(weights.shape[0] * max(weights.shape[1:]) for weights, _ in self._layers)
        self._target_mean = state["target_mean"][0]
        self._target_scale = state["target_scale"][0]
        self._zero = device.put(np.zeros(()))

    def predict(self, x: Array) -> Outputs:
        xp = self._xp
        y = self._encoder(x).T  # (inputs, rows)
        for depth, (weights, biases) in enumerate(self._layers):
            if depth > 0:
                y = xp.maximum(y, self._zero)
            y = weights @ y
            y += biases
        members = y.shape[0]
        mean = xp.sum(y, axis=0) / members if members > 1 else y[0]
        return read_out(xp, mean * self._target_scale + self._target_mean)


def _for_serving(array: NDArray[Any]) -> Floats:
    """The array transposed, so that rows run along the last axis, and in float64.

    In float32, a row's result would depend visibly on its batch mates, through BLAS's choice of kernel.
    """
    if array.ndim > 1:
        array = array.mT
    return np.array(array, np.float64, order="C")
