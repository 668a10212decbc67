"""The networks' losses and their gradients. For layers this small, autograd's bookkeeping would double the time.

Scores and targets are (members, rows, outputs). Targets are one column of numbers, or a probability for each class.
"""

import torch
from torch import Tensor

from rowcast.training.networks.ensemble import Layer, activations


def losses(scores: Tensor, targets: Tensor) -> Tensor:
    """Each member's mean squared error, or its log loss."""
    if targets.shape[2] == 1:
        return (scores - targets)[:, :, 0].square().mean(dim=1)
    return -(scores.log_softmax(dim=2) * targets).sum(dim=2).mean(dim=1)


def gradients(layers: list[Layer], x: Tensor, targets: Tensor, share: float = 1) -> tuple[Tensor, list[Tensor]]:
    """The scores, and the gradient of `share` times the sum of their `losses`: for all weights, then all biases."""
    *inputs, scores = activations(layers, x)
    per_row = share / x.shape[1]
    if targets.shape[2] == 1:
        slopes = (scores - targets).mul_(2 * per_row)
    else:
        slopes = scores.softmax(dim=2).sub_(targets).mul_(per_row)

    of_weights: list[Tensor] = []
    of_biases: list[Tensor] = []
    for depth in reversed(range(len(layers))):
        weights, _ = layers[depth]
        of_weights.insert(0, torch.bmm(inputs[depth].mT, slopes))
        of_biases.insert(0, slopes.sum(dim=1, keepdim=True))
        if depth:
            # A ReLU's output has the sign 1 where it lets a change through, and 0 elsewhere.
            slopes = torch.bmm(slopes, weights.mT).mul_(inputs[depth].sign())
    return scores, of_weights + of_biases
