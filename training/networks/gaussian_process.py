"""A Gaussian process with a Matérn 3/2 kernel. It is in torch, since scikit-learn's takes far longer to tune."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rowcast.models.arrays import Floats
from rowcast.training.networks.optimizer import Optimizer

_TUNING_STEPS = 20
_TUNING_RATE = 0.2
_TUNING_ROWS = 500
_BLOCK_ROWS = 128


class GaussianProcess:
    """Fitted when it is made. `targets` is (rows, outputs), and all the outputs share one kernel."""

    def __init__(self, x: Floats, targets: Floats, random: np.random.Generator) -> None:
        self._rows = torch.tensor(x)
        self._targets = torch.tensor(targets)
        inputs = x.shape[1]
        log_lengths = [math.log(2 * inputs**0.5)] * inputs
        log_signal = 0
        log_noise = -2
        self._logs = torch.tensor([*log_lengths, log_signal, log_noise], dtype=torch.float64, requires_grad=True)
        self._tune(random)
        self._logs.requires_grad_(False)
        _, self._inverse, self._alpha = self._solve(slice(None))

    def mean(self, points: Floats) -> Floats:
        blocks = torch.split(torch.tensor(points), _BLOCK_ROWS)
        return torch.cat([self._kernel(block, self._rows) @ self._alpha for block in blocks]).numpy()

    def left_out_means(self) -> Floats:
        """What the mean at each row would be, had that row been left out."""
        return (self._targets - self._alpha / self._inverse.diag()[:, None]).numpy()

    def _tune(self, random: np.random.Generator) -> None:
        """Climbs the marginal likelihood, under a prior that pulls the inputs' lengths together."""
        optimizer = Optimizer([self._logs], decay=0, betas=(0.7, 0.99), is_fused=False)
        outputs = self._targets.shape[1]
        for _ in range(_TUNING_STEPS):
            sample = random.permutation(len(self._rows))[:_TUNING_ROWS]
            gram, inverse, alpha = self._solve(sample)
            prior = (self._logs[:-2] - self._logs[:-2].mean()).square().sum()
            # This has the gradient of the negative log likelihood, and spares differentiating the inverse.
            surrogate = (gram * (outputs * inverse - alpha @ alpha.T)).sum()
            optimizer.descend(torch.autograd.grad(surrogate + prior, self._logs), _TUNING_RATE)

    def _kernel(self, a: Tensor, b: Tensor) -> Tensor:
        scaled_a = a / self._logs[:-2].exp()
        scaled_b = b / self._logs[:-2].exp()
        distance = torch.cdist(scaled_a, scaled_b) * math.sqrt(3)
        signal = self._logs[-2].exp()
        return signal * (1 + distance) * torch.exp(-distance)

    def _solve(self, sample: Any) -> tuple[Tensor, Tensor, Tensor]:
        """For a sample of the rows: the Gram matrix, its inverse, and that times the targets."""
        rows = self._rows[sample]
        covariance = self._kernel(rows, rows)
        noise = self._logs[-1].exp() + 1e-3
        gram = covariance + noise * torch.eye(len(rows))
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram.detach()))
        return gram, inverse, inverse @ self._targets[sample]
