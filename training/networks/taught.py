"""Trains ReLU networks for a fixed number of steps, on real rows and on those that teachers have labelled."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rowcast.models.arrays import Floats
from rowcast.models.errors import RecipeError
from rowcast.models.parts import Part
from rowcast.training.encoders.inputs import Sort
from rowcast.training.encoders.scaler import Input, fit_scaler, knee_of, spread
from rowcast.training.fitters.base import Fitted, Losses, Task
from rowcast.training.fitters.network import NetworkFitter
from rowcast.training.networks.ensemble import Ensemble
from rowcast.training.networks.gradients import gradients, losses
from rowcast.training.networks.optimizer import Optimizer
from rowcast.training.networks.teachers import GAUSSIAN_PROCESS_ROWS, add_taught_rows
from rowcast.training.networks.threads import one_torch_thread

_LOSS_POINTS = 100
_MARK_SCALE = 0.5  # Dividing a rare level's mark by its own tiny spread would make it outweigh every number.


class _Defaults(NamedTuple):
    members: int
    batch: int
    noise: float
    teachers: tuple[str, ...]


_FOR_SMALL_TABLES = _Defaults(members=2, batch=128, noise=0.5, teachers=("trees", "gaussian-process"))
_FOR_LARGE_TABLES = _Defaults(members=4, batch=256, noise=0.15, teachers=("trees",))


@one_torch_thread()
def fit(options: NetworkFitter, task: Task) -> Fitted:
    defaults = _FOR_SMALL_TABLES if len(task.x) <= GAUSSIAN_PROCESS_ROWS else _FOR_LARGE_TABLES
    members = options.members or defaults.members
    batch = options.batch or defaults.batch
    noise = defaults.noise if options.noise is None else options.noise
    teachers = defaults.teachers if options.teachers is None else options.teachers

    encoder, x = fit_scaler(task.inputs.numbers, _inputs(options, task))
    generator = torch.Generator().manual_seed(task.seed)
    outputs = len(task.labels) if task.values is None else 1
    network = Ensemble([x.shape[1], *options.hidden, outputs], members, generator)
    targets = _targets(options, task, network)
    if teachers and np.ptp(task.y) > 0:
        x, targets = add_taught_rows(x, targets, task, teachers, noise)
        noise = 0  # The taught rows are jittered already.

    steps = options.steps or min(1500 + len(task.x), 8000)
    if options.epochs:
        steps = math.ceil(options.epochs * len(x) / batch)
    batches = _batches(x, targets, members, batch, noise, generator, task.device)
    curve = _train(options, network.to(task.device), batches, steps)
    state = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    return Fitted(Part(options.kind, state, parts={"encoder": encoder, **task.inputs.parts}), curve)


def _inputs(options: NetworkFitter, task: Task) -> list[Input]:
    fitted = task.inputs
    scale = None if options.scale else 0
    inputs = []
    for source in fitted.of_sort(Sort.FEATURE):
        knee = knee_of(fitted.numbers[source]) if options.scale and options.unskew else 0
        inputs.append(task.feature_input(source, knee, scale))
    inputs += [Input(source, scale=scale) for source in fitted.of_sort(Sort.CALENDAR, Sort.TOPIC, Sort.MEAN)]
    inputs += [Input(source, scale=_MARK_SCALE if options.scale else 0) for source in fitted.of_sort(Sort.MARK)]
    return inputs or [Input(0, low=0, high=0)]


def _targets(options: NetworkFitter, task: Task, network: Ensemble) -> Floats:
    """One-hot classes, or a column of values. If those are scaled, the network is told how to scale them back."""
    if task.values is None:
        one_hot: Floats = np.eye(len(task.labels))[task.y]
        return one_hot
    if options.scale:
        network.target_mean.fill_(task.values.mean())
        network.target_scale.fill_(float(spread(task.values)))
    return (task.values[:, None] - network.target_mean.item()) / network.target_scale.item()


@torch.inference_mode()
def _train(options: NetworkFitter, network: Ensemble, batches: Iterator[tuple[Tensor, Tensor]], steps: int) -> Losses:
    optimizer = Optimizer(network.parameters(), options.decay, is_adaptive=options.optimizer == "adamw")
    layers = network.layers()
    curve: Losses = []
    recent_scores = []
    recent_targets = []
    for step in range(1, steps + 1):
        x, targets = next(batches)
        scores, slopes = gradients(layers, x, targets, share=1 / len(x))
        optimizer.descend(slopes, _rate_at(options, step, steps))

        # Reading a loss waits for the GPU, so it is done only for each point of the report's curve.
        recent_scores.append(scores)
        recent_targets.append(targets)
        if step in (1, steps) or len(recent_scores) * _LOSS_POINTS >= steps:
            mean_loss = losses(torch.cat(recent_scores), torch.cat(recent_targets)).mean().item()
            recent_scores.clear()
            recent_targets.clear()
            curve.append((step, mean_loss))
            _, first_loss = curve[0]
            ended_far_worse = step == steps and mean_loss > 10 * first_loss + 1
            if ended_far_worse or not math.isfinite(mean_loss):
                raise RecipeError(f"The network diverged by step {step}. Lower its rate, {options.rate:g}.")
    return curve


def _rate_at(options: NetworkFitter, step: int, steps: int) -> float:
    if options.optimizer == "sgd":
        return options.rate
    warm_up = min(1, 10 * step / steps)
    cosine = (1 + math.cos(math.pi * (step - 1) / steps)) / 2
    return options.rate * warm_up * cosine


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
        rows = queue[:, :size].flatten().to(device)
        queue = queue[:, size:]
        inputs = all_inputs.index_select(0, rows).view(members, size, -1)
        if noise:
            inputs += noise * torch.randn(inputs.shape, generator=generator).to(device)
        yield inputs, all_targets.index_select(0, rows).view(members, size, -1)
