"""Trains ReLU networks in torch, several at once, for `rowcast.models.predictors.network` to average."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from rowcast.models.arrays import Floats
from rowcast.models.errors import RecipeError
from rowcast.models.parts import Part
from rowcast.training.encoders.inputs import Sort
from rowcast.training.encoders.scaler import Input, fit_scaler, knee_of, spread
from rowcast.training.fitters.base import Fitted, Fitter, Losses, Task
from rowcast.training.fitters.optimizer import Optimizer
from rowcast.training.fitters.teachers import GAUSSIAN_PROCESS_ROWS, add_taught_rows

_LOSS_POINTS = 100
_MARK_SCALE = 0.5  # Dividing a rare level's mark by its own tiny spread would make it outweigh every number.


class _Defaults(NamedTuple):
    members: int
    batch: int
    noise: float
    teachers: tuple[str, ...]


_FOR_SMALL_TABLES = _Defaults(members=2, batch=128, noise=0.5, teachers=("trees", "gaussian-process"))
_FOR_LARGE_TABLES = _Defaults(members=4, batch=256, noise=0.15, teachers=("trees",))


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

    def each(self, x: Tensor) -> Tensor:
        """From (members, rows, inputs) to (members, rows, outputs)."""
        for depth, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            if depth > 0:
                x = x.relu()
            x = torch.baddbmm(biases, x, weights)
        return x

    def forward(self, x: Tensor) -> Tensor:
        """From scaled rows to a column of values, or to the logits of the classes."""
        members = len(self.weights[0])
        mean = self.each(x.expand(members, -1, -1)).mean(0)
        return mean * self.target_scale + self.target_mean


class NetworkFitter(Fitter):
    """What is left as None is chosen by the number of rows."""

    kind: Literal["network"]
    hidden: tuple[PositiveInt, ...] = (64, 64, 64)
    members: PositiveInt | None = None
    steps: PositiveInt | None = None
    epochs: PositiveInt | None = None  # It takes the place of `steps`.
    batch: PositiveInt | None = None
    optimizer: Literal["adamw", "sgd"] = "adamw"  # AdamW warms up and then follows a cosine; SGD is plain.
    rate: PositiveFloat = 0.01
    decay: NonNegativeFloat = 0.05
    noise: NonNegativeFloat | None = None  # In standard deviations of the inputs.
    teachers: tuple[Literal["gaussian-process", "trees", "lda"], ...] | None = None
    scale: bool = True
    unskew: bool = True

    def fit(self, task: Task) -> Fitted:
        defaults = _FOR_SMALL_TABLES if len(task.x) <= GAUSSIAN_PROCESS_ROWS else _FOR_LARGE_TABLES
        members = self.members or defaults.members
        batch = self.batch or defaults.batch
        noise = defaults.noise if self.noise is None else self.noise
        teachers = defaults.teachers if self.teachers is None else self.teachers

        encoder, x = fit_scaler(task.inputs.numbers, self._inputs(task))
        generator = torch.Generator().manual_seed(task.seed)
        outputs = len(task.labels) if task.values is None else 1
        network = Ensemble([x.shape[1], *self.hidden, outputs], members, generator)
        targets = self._targets(task, network)
        if teachers and np.ptp(task.y) > 0:
            x, targets = add_taught_rows(x, targets, task, teachers, noise)
            noise = 0  # The taught rows are jittered already.

        steps = self.steps or min(1500 + len(task.x), 8000)
        if self.epochs:
            steps = math.ceil(self.epochs * len(x) / batch)
        batches = _batches(x, targets, members, batch, noise, generator, task.device)
        losses = self._train(network.to(task.device), batches, steps)
        state = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
        return Fitted(Part(self.kind, state, parts={"encoder": encoder, **task.inputs.parts}), losses)

    def _inputs(self, task: Task) -> list[Input]:
        fitted = task.inputs
        scale = None if self.scale else 0
        inputs = []
        for source in fitted.of_sort(Sort.FEATURE):
            knee = knee_of(fitted.numbers[source]) if self.scale and self.unskew else 0
            inputs.append(Input(source, knee, scale=scale))
        inputs += [Input(source, scale=scale) for source in fitted.of_sort(Sort.CALENDAR, Sort.TOPIC, Sort.MEAN)]
        inputs += [Input(source, scale=_MARK_SCALE if self.scale else 0) for source in fitted.of_sort(Sort.MARK)]
        return inputs or [Input(0, low=0, high=0)]

    def _targets(self, task: Task, network: Ensemble) -> Floats:
        """One-hot classes, or a column of values. If those are scaled, the network is told how to scale them back."""
        if task.values is None:
            one_hot: Floats = np.eye(len(task.labels))[task.y]
            return one_hot
        if self.scale:
            network.target_mean.fill_(task.values.mean())
            network.target_scale.fill_(float(spread(task.values)))
        return (task.values[:, None] - network.target_mean.item()) / network.target_scale.item()

    def _train(self, network: Ensemble, batches: Iterator[tuple[Tensor, Tensor]], steps: int) -> Losses:
        optimizer = Optimizer(network.parameters(), self.decay, is_adaptive=self.optimizer == "adamw")
        losses: Losses = []
        recent = []
        for step in range(1, steps + 1):
            x, targets = next(batches)
            measure = nn.functional.mse_loss if targets.shape[-1] == 1 else nn.functional.cross_entropy
            loss = measure(network.each(x).flatten(0, 1), targets.flatten(0, 1))
            optimizer.descend(loss, self._rate_at(step, steps))

            # Reading a loss waits for the GPU, so it is done only for each point of the report's curve.
            recent.append(loss.detach())
            if step in (1, steps) or len(recent) * _LOSS_POINTS >= steps:
                mean_loss = torch.stack(recent).mean().item()
                recent.clear()
                losses.append((step, mean_loss))
                _, first_loss = losses[0]
                ended_far_worse = step == steps and mean_loss > 10 * first_loss + 1
                if ended_far_worse or not math.isfinite(mean_loss):
                    raise RecipeError(f"The network diverged by step {step}. Lower its rate, {self.rate:g}.")
        return losses

    def _rate_at(self, step: int, steps: int) -> float:
        if self.optimizer == "sgd":
            return self.rate
        warm_up = min(1, 10 * step / steps)
        cosine = (1 + math.cos(math.pi * (step - 1) / steps)) / 2
        return self.rate * warm_up * cosine


def _batches(
    x: Floats,
    targets: Floats,
    members: int,
    size: int,
    noise: float,
    generator: torch.Generator,
    device: str,
) -> Iterator[tuple[Tensor, Tensor]]:
    """Epoch after epoch, each member in an order of its own. They are drawn on the CPU, so any device sees the same."""
    all_inputs = torch.tensor(x, dtype=torch.float32, device=device)
    all_targets = torch.tensor(targets, dtype=torch.float32, device=device)
    queue = torch.zeros(members, 0, dtype=torch.int64)
    while True:
        # A batch may span two epochs, because a short last batch would make a noisy step.
        while queue.shape[1] < size:
            orders = torch.stack([torch.randperm(len(x), generator=generator) for _ in range(members)])
            queue = torch.cat([queue, orders], dim=1)
        rows = queue[:, :size].to(device)
        queue = queue[:, size:]
        inputs = all_inputs[rows]
        if noise:
            inputs += noise * torch.randn(inputs.shape, generator=generator).to(device)
        yield inputs, all_targets[rows]
