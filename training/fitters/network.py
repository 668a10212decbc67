"""Trains ReLU networks in torch, several at once, for `models.predictors.network` to average."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from rowcast.models.columns.column import Floats
from rowcast.models.errors import RecipeError
from rowcast.training.fitters.base import Fitted, Fitter, Task
from rowcast.training.fitters.scaler import fit_scaler, spread
from rowcast.training.fitters.teachers import GAUSSIAN_PROCESS_ROWS, TEACHERS

_LOSS_POINTS = 100


class Ensemble(nn.Module):
    """`members` networks with layers of the given `sizes`. A version's `network.safetensors` is its state dict."""

    target_mean: Tensor
    target_scale: Tensor

    def __init__(self, sizes: list[int], members: int, generator: torch.Generator | None = None) -> None:
        super().__init__()

        def start(inputs: int, *shape: int) -> Tensor:  # As nn.Linear starts.
            return (torch.rand(members, *shape, generator=generator) * 2 - 1) / math.sqrt(inputs)

        self.weights = nn.ParameterList(start(a, a, b) for a, b in pairwise(sizes))
        self.biases = nn.ParameterList(start(a, 1, b) for a, b in pairwise(sizes))
        self.register_buffer("target_mean", torch.zeros(1, dtype=torch.float64))
        self.register_buffer("target_scale", torch.ones(1, dtype=torch.float64))

    def each(self, x: Tensor) -> Tensor:
        """(members, rows, inputs) to (members, rows, outputs)."""
        for depth, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(biases, x.relu() if depth else x, weights)
        return x

    def forward(self, x: Tensor) -> Tensor:
        """Scaled rows to a column of values, or to the logits of the classes."""
        return self.each(x.expand(len(self.weights[0]), -1, -1)).mean(0) * self.target_scale + self.target_mean


class NetworkFitter(Fitter):
    """What is left as None is chosen by the number of rows."""

    kind: Literal["network"]
    hidden: tuple[PositiveInt, ...] = (64, 64, 64)
    members: PositiveInt | None = None
    steps: PositiveInt | None = None
    epochs: PositiveInt | None = None  # Instead of `steps`.
    batch: PositiveInt | None = None
    optimizer: Literal["adamw", "sgd"] = "adamw"  # AdamW warms up and then follows a cosine; SGD is plain.
    rate: PositiveFloat = 0.01
    decay: NonNegativeFloat = 0.05
    noise: NonNegativeFloat | None = None  # In standard deviations of the inputs.
    teachers: tuple[Literal["gaussian-process", "trees", "lda"], ...] | None = None
    scale: bool = True
    unskew: bool = True

    def fit(self, task: Task) -> Fitted:
        small = len(task.x) <= GAUSSIAN_PROCESS_ROWS
        members, batch = self.members or (2 if small else 4), self.batch or (128 if small else 256)
        noise = (0.5 if small else 0.15) if self.noise is None else self.noise
        teachers = ("trees", *["gaussian-process"] * small) if self.teachers is None else self.teachers

        scaler, x = fit_scaler(task, () if self.scale else [f.name for f in task.features], self.unskew)
        generator = torch.Generator().manual_seed(task.seed)
        outputs = len(task.labels) if task.values is None else 1
        network = Ensemble([x.shape[1], *self.hidden, outputs], members, generator)
        if task.values is None:
            targets = np.eye(outputs)[task.y]
        else:
            if self.scale:
                network.target_mean.fill_(task.values.mean())
                network.target_scale.fill_(float(spread(task.values)))
            targets = (task.values[:, None] - network.target_mean.item()) / network.target_scale.item()
        if teachers and np.ptp(task.y) > 0:
            x, targets = _taught(x, targets, task, teachers, noise)
            noise = 0

        steps = self.steps or min(1500 + len(task.x), 8000)
        steps = math.ceil(self.epochs * len(x) / batch) if self.epochs else steps
        batches = _batches(x, targets, members, batch, noise, generator, task.device)
        losses = self._train(network.to(task.device), batches, steps)
        state = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
        return Fitted({"network.safetensors": state, "scaler.safetensors": scaler}, losses)

    def _train(
        self, network: Ensemble, batches: Iterator[tuple[Tensor, Tensor]], steps: int
    ) -> list[tuple[int, float]]:
        kind = torch.optim.AdamW if self.optimizer == "adamw" else torch.optim.SGD
        optimizer = kind(network.parameters(), self.rate, weight_decay=self.decay, fused=True)
        losses, recent = [], []
        for step, (x, targets) in zip(range(1, steps + 1), batches, strict=False):
            if self.optimizer == "adamw":
                cosine = (1 + math.cos(math.pi * (step - 1) / steps)) / 2
                optimizer.param_groups[0]["lr"] = self.rate * min(1, 10 * step / steps) * cosine
            measure = nn.functional.mse_loss if targets.shape[-1] == 1 else nn.functional.cross_entropy
            loss = measure(network.each(x).flatten(0, 1), targets.flatten(0, 1))
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            recent.append(loss.detach())
            if step == 1 or step == steps or len(recent) * _LOSS_POINTS >= steps:
                losses.append((step, torch.stack(recent).mean().item()))
                recent.clear()
                if not math.isfinite(losses[-1][1]) or (step == steps and losses[-1][1] > 10 * losses[0][1] + 1):
                    raise RecipeError(f"The network diverged by step {step}. Lower its rate, {self.rate:g}.")
        return losses


def _taught(x: Floats, targets: Floats, task: Task, teachers: tuple[str, ...], noise: float) -> tuple[Floats, Floats]:
    """The real rows, and jittered ones that the teachers label. The more real rows, the less teachers count."""
    random, classify = np.random.default_rng(task.seed), task.values is None
    present, y = np.unique(task.y, return_inverse=True) if classify else (np.array([0]), targets[:, 0])
    count = 30_000 + 2 * len(x)
    rows = x[random.integers(len(x), size=count)]
    rows += noise * random.random((count, 1)) * random.standard_normal(rows.shape, np.float32)
    labels = np.zeros((count, targets.shape[1]))
    labels[:, present] = np.mean([TEACHERS[name](x, y, classify, random)(rows) for name in teachers], axis=0)
    return np.vstack([x, rows]), np.vstack([targets, labels])


def _batches(
    x: Floats, targets: Floats, members: int, size: int, noise: float, generator: torch.Generator, device: str
) -> Iterator[tuple[Tensor, Tensor]]:
    """Epoch after epoch, each member in an order of its own. Drawn on the CPU, so any device sees the same."""
    inputs, wanted = (torch.tensor(array, dtype=torch.float32, device=device) for array in (x, targets))
    queue = torch.zeros(members, 0, dtype=torch.int64)
    while True:
        while queue.shape[1] < size:  # A batch may span epochs: a short last one would be a noisy step.
            orders = torch.stack([torch.randperm(len(x), generator=generator) for _ in range(members)])
            queue = torch.cat([queue, orders], dim=1)
        rows, queue = queue[:, :size].to(device), queue[:, size:]
        batch = inputs[rows]
        if noise:
            batch += noise * torch.randn(batch.shape, generator=generator).to(device)
        yield batch, wanted[rows]
