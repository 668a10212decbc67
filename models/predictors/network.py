"""The mean of some ReLU networks of one shape, run straight from their torch state dict."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rowcast.models.arrays import Floats
from rowcast.models.device import Array
from rowcast.models.encoders.inputs import Encoded
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context
from rowcast.models.predictors.scorer import Scorer


class Network(Scorer):
    """Its arrays are the state dict of `rowcast.training.networks.ensemble.Ensemble`."""

    def __init__(self, part: Part, context: Context) -> None:
        super().__init__(part, context)
        device = context.device
        self._encoder = Scaler(part.parts["encoder"], device)
        self.cost = sum(array.size for array in part.arrays.values())

        state = {name: _for_serving(array) for name, array in part.arrays.items()}
        state["weights.0"] /= self._encoder.arrays["scale"]
        depth = sum(name.startswith("weights.") for name in state)
        # Weights are (members, outputs, inputs), and biases are (members, outputs, 1).
        layers = [(state[f"weights.{index}"], state[f"biases.{index}"]) for index in range(depth)]
        (first_weights, first_biases), *later = layers
        # All members get the same inputs, so their first layers are one product.
        self._first_weights = device.put(np.concatenate(first_weights))
        self._first_biases = device.put(first_biases)
        self._layers = [(device.put(weights), device.put(biases)) for weights, biases in later]
        self.width = max(self._inputs.width, *(len(weights) * max(weights.shape[1:]) for weights, _ in layers))
        self._target_mean = float(state["target_mean"][0])
        self._target_scale = float(state["target_scale"][0])
        self._zero = device.put(np.zeros(()))

    def scores(self, encoded: Encoded) -> Array:
        xp = self._xp
        members, width, _ = self._first_biases.shape
        y = self._first_weights @ self._encoder(encoded.numbers)
        y = y.reshape(members, width, y.shape[1])
        y += self._first_biases
        for weights, biases in self._layers:
            y = weights @ xp.maximum(y, self._zero)
            y += biases
        mean = y.sum(0) / members if members > 1 else y[0]
        return mean * self._target_scale + self._target_mean


def _for_serving(array: NDArray[Any]) -> Floats:
    """The array transposed, so that rows run along the last axis, and in float64.

    In float32, a row's result would depend visibly on its batch mates, through BLAS's choice of kernel.
    """
    if array.ndim > 1:
        array = array.mT
    return np.array(array, np.float64, order="C")
