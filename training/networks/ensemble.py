"""The torch module whose state dict a version stores."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

Layer = tuple[Tensor, Tensor]  # Its weights and its biases.


class Ensemble(nn.Module):
    """`members` networks with layers of the given `sizes`. A version's `network.safetensors` is its state dict."""

    target_mean: Tensor
    target_scale: Tensor

    def __init__(self, sizes: list[int], members: int, generator: torch.Generator | None = None) -> None:
        super().__init__()

        def initial(inputs: int, shape: tuple[int, int]) -> Tensor:
            """Uniform within 1 / sqrt(inputs) of zero, as nn.Linear's parameters start."""
            uniform = torch.rand(members, *shape, generator=generator) * 2 - 1
            return uniform / math.sqrt(inputs)

        layers = list(pairwise(sizes))
        self.weights = nn.ParameterList(initial(inputs, (inputs, outputs)) for inputs, outputs in layers)
        self.biases = nn.ParameterList(initial(inputs, (1, outputs)) for inputs, outputs in layers)
        self.register_buffer("target_mean", torch.zeros(1, dtype=torch.float64))
        self.register_buffer("target_scale", torch.ones(1, dtype=torch.float64))

    def layers(self) -> list[Layer]:
        return list(zip(self.weights, self.biases, strict=True))

    def each(self, x: Tensor) -> Tensor:
        """From (members, rows, inputs) to (members, rows, outputs)."""
        return activations(self.layers(), x)[-1]

    def forward(self, x: Tensor) -> Tensor:
        """From scaled rows to a column of values, or to the logits of the classes."""
        members = len(self.weights[0])
        mean = self.each(x.expand(members, -1, -1)).mean(0)
        return mean * self.target_scale + self.target_mean


def activations(layers: list[Layer], x: Tensor) -> list[Tensor]:
    """What goes into each layer, and then what comes out of the last."""
    steps = [x]
    for depth, (weights, biases) in enumerate(layers, 1):
        sums = torch.baddbmm(biases, steps[-1], weights)
        steps.append(sums.relu_() if depth < len(layers) else sums)
    return steps
