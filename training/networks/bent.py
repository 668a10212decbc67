"""Trains small networks on numbers that are cut into stretches. Each stops early, by held rows of its own."""

import copy
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from rowcast.models.parts import Part
from rowcast.training.encoders.inputs import FittedInputs, Sort
from rowcast.training.encoders.scaler import Input, bounded_line, fit_scaler, spread, stretches
from rowcast.training.fitters.base import Fitted, Losses, Task
from rowcast.training.fitters.bent_network import BentNetworkFitter
from rowcast.training.networks.ensemble import Ensemble
from rowcast.training.networks.gradients import gradients, losses
from rowcast.training.networks.optimizer import Optimizer
from rowcast.training.networks.threads import one_torch_thread

_MOST_CELLS = 20_000_000
_HELD_SHARE = 10  # Each member holds out one row in so many.
_MOST_HELD_ROWS = 2000
_MANY_ROWS = 20_000
_LOOK_EVERY = 25  # Steps between looks at the held rows.
_PATIENCE = 12  # Looks.
_PATIENT_SHARE = 1 / 3  # Of the steps so far, if that is more: gains come further apart as a fit goes on.
_AVERAGED_STEPS = 100
_AVERAGE_EVERY = 5


@one_torch_thread()
def fit(options: BentNetworkFitter, task: Task) -> Fitted:
    inputs = _inputs(task.inputs, options.bends)
    rows = task.some_rows(_MOST_CELLS // len(inputs))
    encoder, x = fit_scaler(task.inputs.numbers[:, rows], inputs)
    generator = torch.Generator().manual_seed(task.seed)
    outputs = len(task.labels) if task.values is None else 1
    network = Ensemble([x.shape[1], *options.hidden, outputs], options.members, generator)

    y = task.y[rows]
    if task.values is None:
        targets = nn.functional.one_hot(torch.tensor(y), outputs).bool()
    else:
        network.target_mean.fill_(y.mean())
        network.target_scale.fill_(float(spread(y)))
        targets = torch.tensor((y - y.mean()) / spread(y), dtype=torch.float32)[:, None]
    examples = torch.tensor(np.ascontiguousarray(x, np.float32)).to(task.device)
    order = torch.tensor(task.splitter[rows].order(len(y)))
    best, curve = _train(options, network.to(task.device), examples, targets.to(task.device), order, generator)
    state = {name: tensor.cpu().numpy() for name, tensor in best.state_dict().items()}
    return Fitted(Part(options.kind, state, parts={"encoder": encoder, **task.inputs.parts}), curve)


def _inputs(fitted: FittedInputs, bends: int) -> list[Input]:
    inputs = list(stretches(fitted.numbers, fitted.of_sort(Sort.FEATURE, Sort.CALENDAR), bends))
    # A number that has just one stretch would be the same input again.
    bent = {first.source for first, second in pairwise(inputs) if first.source == second.source}
    inputs += [bounded_line(fitted.numbers, source) for source in fitted.of_sort(Sort.FEATURE) if source in bent]
    inputs += [Input(source, scale=1) for source in fitted.of_sort(Sort.MARK)]
    for source in fitted.of_sort(Sort.MEAN, Sort.TOPIC):
        inputs.append(Input(source, scale=2 * float(spread(fitted.numbers[source]))))
    return inputs or [Input(0, low=0, high=0)]


@torch.inference_mode()
def _train(
    options: BentNetworkFitter, network: Ensemble, x: Tensor, y: Tensor, order: Tensor, generator: torch.Generator
) -> tuple[Ensemble, Losses]:
    """Each member is kept as the mean of its weights over some steps, from when that did best on its held rows."""
    held_count = max(1, min(len(x) // _HELD_SHARE, _MOST_HELD_ROWS))
    # Members hold out different stretches of the order, so that together they learn from all.
    orders = torch.stack([order.roll(-member * held_count) for member in range(options.members)]).to(x.device)
    held = orders[:, :held_count]
    kept = orders[:, held_count:] if len(x) > 1 else held
    growth = 2 if len(x) > _MANY_ROWS else 1
    batch = 128 * growth**2

    averaged = copy.deepcopy(network)
    best = copy.deepcopy(network)
    best_losses = torch.full((options.members,), torch.inf, device=x.device)
    optimizer = Optimizer(network.parameters(), options.decay)
    layers = network.layers()
    held_x = x[held]
    held_y = y[held].float()
    curve: Losses = []
    last_gain = 0
    for step in range(1, growth * options.steps + 1):
        # Random numbers are drawn on the CPU, so that any device sees the same.
        rows = kept[:, torch.randint(kept.shape[1], (batch,), generator=generator).to(x.device)]
        jitter = options.noise * torch.randn(batch, x.shape[1], generator=generator).to(x.device)
        targets = _rows(y, rows).float()
        scores, slopes = gradients(layers, _rows(x, rows).add_(jitter), targets)
        optimizer.descend(slopes, options.rate)
        if step % _AVERAGE_EVERY == 0:
            recent_steps = min(_AVERAGED_STEPS, (step + _AVERAGE_EVERY) / 2)
            _move(averaged, network, torch.tensor(_AVERAGE_EVERY / recent_steps))
        if step % _LOOK_EVERY == 0 or step == options.steps:
            held_losses = losses(averaged.each(held_x), held_y)
            is_better = held_losses < best_losses
            _move(best, averaged, is_better.float()[:, None, None])
            if (held_losses < 0.998 * best_losses).any():
                last_gain = step
            best_losses = torch.minimum(best_losses, held_losses)
            curve.append((step, losses(scores, targets).mean().item()))
            if step - last_gain >= max(growth * _PATIENCE * _LOOK_EVERY, step * _PATIENT_SHARE):
                break
    return best, curve


def _rows(table: Tensor, rows: Tensor) -> Tensor:
    """The same as `table[rows]`, in a fraction of its time."""
    return table.index_select(0, rows.flatten()).view(*rows.shape, -1)


def _move(network: Ensemble, towards: Ensemble, share: Tensor) -> None:
    for own, other in zip(network.parameters(), towards.parameters(), strict=True):
        own.lerp_(other, share.to(own.device))
