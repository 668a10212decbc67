"""Fits every strategy of a recipe for each split and for publishing, and predicts the rows that were held out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import joblib
import numpy as np

from rowcast.models.arrays import Integers
from rowcast.models.predictors.base import Outputs
from rowcast.models.scores import predict_outputs
from rowcast.models.tables.labelled import Labelled
from rowcast.training.dataset import Dataset
from rowcast.training.fitters.base import Fitter
from rowcast.training.fitters.blend import BlendFitter
from rowcast.training.fitting import Fit, fit_each
from rowcast.training.processes import one_thread, side_by_side
from rowcast.training.recipe import Recipe
from rowcast.training.splits import Split

_CELLS_AT_ONCE = 100_000_000  # Fits run side by side only as far as their rows together have no more.


@dataclass(frozen=True)
class Trial:
    """A strategy's fit for each split and then the published one, and its outputs for the held-out rows."""

    fits: list[Fit]
    outputs: Outputs


@dataclass(frozen=True)
class Workers:
    """Where fits run, as the arguments of `train` say."""

    device: str
    jobs: int
    progress: Callable[[int, int], None]


def run_trials(
    recipe: Recipe, dataset: Dataset, splits: list[Split], fitted_on: list[Integers], workers: Workers
) -> dict[str, Trial]:
    """`fitted_on` has the rows of each split's fit. Its last are those of the published fit, which may be the same."""
    rows = dataset.rows
    fitters = _distinct_fitters(recipe)
    all_fits = _fit_all(recipe, dataset, fitters, fitted_on, workers)
    held_out = rows[np.concatenate([split.scored for split in splits])]
    with one_thread():
        scored = [rows[split.scored] for split in splits]
        plain = [Trial(fits, _outputs(fits, scored)) for fits in all_fits]
        trials = {}
        for name, fitter in recipe.strategies.items():
            if isinstance(fitter, BlendFitter):
                members = {member: plain[fitters.index(own)] for member, own in fitter.members.items()}
                trials[name] = _blended(fitter, members, splits, held_out, dataset.times is not None)
            else:
                trials[name] = plain[fitters.index(fitter)]
    return trials


def _distinct_fitters(recipe: Recipe) -> list[Fitter]:
    """A blend's member that is also a strategy is fitted once."""
    fitters: list[Fitter] = []
    for strategy in recipe.strategies.values():
        for fitter in strategy.members.values() if isinstance(strategy, BlendFitter) else [strategy]:
            if fitter not in fitters:
                fitters.append(fitter)
    return fitters


def _fit_all(
    recipe: Recipe,
    dataset: Dataset,
    fitters: list[Fitter],
    fitted_on: list[Integers],
    workers: Workers,
) -> list[list[Fit]]:
    """For each fitter, its fit on each of the sets of rows."""
    last = len(fitted_on) - 1
    # Encoding text takes a while, so there the fitters of a fold go together and share it.
    groups = [[index] for index in range(len(fitters))]
    if dataset.rows.texts is not None:
        groups = [list(range(len(fitters)))]
    # The published fits take longest, so they start first.
    plan = [(turn, group) for turn in (last, *range(last)) for group in groups]

    cores = joblib.effective_n_jobs(workers.jobs)
    processes = max(1, min(cores, _CELLS_AT_ONCE // dataset.rows.x.size))
    threads = max(1, cores // min(processes, len(plan)))
    calls = [
        (recipe, dataset, [fitters[index] for index in group], fitted_on[turn], workers.device, turn == last, threads)
        for turn, group in plan
    ]
    fits: dict[tuple[int, int], Fit] = {}
    workers.progress(0, len(fitters) * len(fitted_on))
    for (turn, group), results in zip(plan, side_by_side(fit_each, calls, processes), strict=True):
        fits |= {(index, turn): result for index, result in zip(group, results, strict=True)}
        workers.progress(len(fits), len(fitters) * len(fitted_on))
    return [[fits[index, turn] for turn in range(len(fitted_on))] for index in range(len(fitters))]


def _outputs(fits: Sequence[Fit], scored: Sequence[Labelled]) -> Outputs:
    """Each set of rows, as predicted by the fit that did not see it."""
    pieces = [predict_outputs(fit.model("s"), rows.x, "s", rows.texts) for fit, rows in zip(fits, scored, strict=False)]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _blended(
    fitter: BlendFitter, members: Mapping[str, Trial], splits: list[Split], held_out: Labelled, is_forward: bool
) -> Trial:
    """No held-out row is predicted with weights that it has helped to choose."""

    def blend(turn: int, weighing: Integers) -> Fit:
        outputs = {name: {key: own[weighing] for key, own in trial.outputs.items()} for name, trial in members.items()}
        weights = fitter.weigh(outputs, held_out[weighing], is_forward)
        fits = {name: trial.fits[turn] for name, trial in members.items()}
        part = fitter.combine({name: fit.part for name, fit in fits.items()}, weights)
        return Fit(next(iter(fits.values())).manifest, part, [], sum(fit.seconds for fit in fits.values()))

    positions = np.arange(len(held_out))
    if len(splits) > 1:
        ends = np.cumsum([len(split.scored) for split in splits])
        shares = list(enumerate(np.split(positions, ends[:-1])))
    else:
        shares = [(0, half) for half in np.array_split(positions, 2)]
    fits = [blend(turn, np.setdiff1d(positions, own)) for turn, own in shares]
    outputs = _outputs(fits, [held_out[own] for _, own in shares])
    return Trial([*fits, blend(-1, positions)], outputs)
