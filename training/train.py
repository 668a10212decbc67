"""Fits every strategy of a recipe, scores it on rows that it has not seen, and assembles the model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import joblib
import numpy as np

from rowcast.models.arrays import Integers
from rowcast.models.manifest import Strategy
from rowcast.models.model import Model
from rowcast.models.predictors.base import Outputs
from rowcast.models.scores import predict_outputs, score
from rowcast.models.tables.labelled import Labelled
from rowcast.training.choice import default_strategy
from rowcast.training.dataset import Dataset
from rowcast.training.fitters.base import Fitter
from rowcast.training.fitters.blend import BlendFitter
from rowcast.training.fitting import Fit, fit_each
from rowcast.training.intervals import fit_interval
from rowcast.training.processes import one_thread, side_by_side
from rowcast.training.recipe import Recipe, with_file
from rowcast.training.splits import FOLDS, Split, cross_validation, holdout

_MANY_ROWS = 50_000  # From here, one fold is enough to score on.
_CELLS_AT_ONCE = 100_000_000  # Fits run side by side only as far as their rows together have no more.


@dataclass(frozen=True)
class Training:
    """A trained model, with all that its report shows."""

    recipe: Recipe
    model: Model
    rows: Labelled
    splits: list[Split]
    held_out: Labelled  # The splits' scored rows, one split after another.
    outputs: dict[str, Outputs]  # Each strategy's predictions for the held-out rows.
    fits: dict[str, Fit]  # Each strategy's published fit.


@dataclass(frozen=True)
class _Trial:
    """A strategy's fit for each split and then the published one, and its outputs for the held-out rows."""

    fits: list[Fit]
    outputs: Outputs


def train(
    recipe: Recipe,
    dataset: Dataset,
    device: str = "cpu",
    progress: Callable[[int, int], None] = lambda done, total: None,
    jobs: int = -1,
) -> Training:
    """Trains a model, which is version 0 until a store publishes it.

    Args:
        device: Where networks are trained.
        progress: It is called with the number of fits that are done, and of all fits.
        jobs: The number of processes, or -1 for one per core. A GPU is used by one.
    """
    rows = dataset.rows
    splits, fitted_on, scoring = _plan_fits(recipe, rows)
    fitters = _distinct_fitters(recipe)
    all_fits = _fit_all(recipe, dataset, fitters, fitted_on, device, progress, jobs if device == "cpu" else 1)
    held_out = rows[np.concatenate([split.scored for split in splits])]

    with one_thread():
        scored = [rows[split.scored] for split in splits]
        plain = [_Trial(fits, _outputs(fits, scored)) for fits in all_fits]
        trials = {}
        for name, fitter in recipe.strategies.items():
            if isinstance(fitter, BlendFitter):
                members = {member: plain[fitters.index(own)] for member, own in fitter.members.items()}
                trials[name] = _blended(fitter, members, splits, held_out)
            else:
                trials[name] = plain[fitters.index(fitter)]

    published = {name: trial.fits[-1] for name, trial in trials.items()}
    outputs = {name: trial.outputs for name, trial in trials.items()}
    strategies = {name: _judged(published[name].part.kind, outputs[name], held_out) for name in trials}
    costs = {name: fit.model(name).predictors[name].cost for name, fit in published.items()}
    default = recipe.default_strategy or default_strategy(outputs, held_out, costs)

    # A version may be shared, so it must not hold the path that its table was read from.
    stored_recipe = with_file(recipe, Path(recipe.data.file).name)
    manifest = published[default].manifest.model_copy(
        update={
            "description": recipe.description,
            "strategies": {default: strategies[default]} | strategies,
            "scoring": scoring,
            "notes": (*recipe.data.notes, *(note.text for note in rows.notes)),
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "rows": len(rows),
            "data_sha256": dataset.sha256(),
            "recipe": stored_recipe.model_dump(mode="json"),
        }
    )
    model = Model(recipe.name, 0, manifest, {name: fit.part for name, fit in published.items()})
    return Training(recipe, model, rows, splits, held_out, outputs, published)


def _plan_fits(recipe: Recipe, rows: Labelled) -> tuple[list[Split], list[Integers], str]:
    """The splits, the rows of each fit, and the method in words. The last fit is the one that is published."""
    if recipe.holdout:
        split = holdout(len(rows), recipe.holdout, recipe.seed)
        scoring = (
            f"Scored on {len(split.scored):,} held-out rows; the version is fitted on the other {len(split.kept):,}."
        )
        return [split], [split.kept], scoring
    splits = cross_validation(rows, recipe.seed)
    method = f"by {FOLDS}-fold cross-validation"
    if len(rows) > _MANY_ROWS:
        splits = splits[:1]
        method = f"on {len(splits[0].scored):,} held-out rows"
    fitted_on = [*(split.kept for split in splits), np.arange(len(rows))]
    return splits, fitted_on, f"Scored {method}; the version is then fitted on all {len(rows):,} rows."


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
    device: str,
    progress: Callable[[int, int], None],
    jobs: int,
) -> list[list[Fit]]:
    """For each fitter, its fit on each of the sets of rows."""
    last = len(fitted_on) - 1
    # Encoding text takes a while, so there the fitters of a fold go together and share it.
    groups = [[index] for index in range(len(fitters))]
    if dataset.rows.texts is not None:
        groups = [list(range(len(fitters)))]
    # The published fits take longest, so they start first.
    plan = [(turn, group) for turn in (last, *range(last)) for group in groups]

    cores = joblib.effective_n_jobs(jobs)
    processes = max(1, min(cores, _CELLS_AT_ONCE // dataset.rows.x.size))
    threads = max(1, cores // min(processes, len(plan)))
    calls = [
        (recipe, dataset, [fitters[index] for index in group], fitted_on[turn], device, turn == last, threads)
        for turn, group in plan
    ]
    fits: dict[tuple[int, int], Fit] = {}
    progress(0, len(fitters) * len(fitted_on))
    for (turn, group), results in zip(plan, side_by_side(fit_each, calls, processes), strict=True):
        fits |= {(index, turn): result for index, result in zip(group, results, strict=True)}
        progress(len(fits), len(fitters) * len(fitted_on))
    return [[fits[index, turn] for turn in range(len(fitted_on))] for index in range(len(fitters))]


def _outputs(fits: Sequence[Fit], scored: Sequence[Labelled]) -> Outputs:
    """Each set of rows, as predicted by the fit that did not see it."""
    pieces = [predict_outputs(fit.model("s"), rows.x, "s", rows.texts) for fit, rows in zip(fits, scored, strict=False)]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _blended(fitter: BlendFitter, members: Mapping[str, _Trial], splits: list[Split], held_out: Labelled) -> _Trial:
    """No held-out row is predicted with weights that it has helped to choose."""

    def blend(turn: int, weighing: Integers) -> Fit:
        outputs = {name: {key: own[weighing] for key, own in trial.outputs.items()} for name, trial in members.items()}
        weights = fitter.weigh(outputs, held_out[weighing])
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
    return _Trial([*fits, blend(-1, positions)], outputs)


def _judged(kind: str, outputs: Outputs, held_out: Labelled) -> Strategy:
    scores = score(outputs, held_out.values, held_out.classes)
    # A number that goes through a class is either exact or off by a whole base, which no interval describes.
    if held_out.values is None or "class" in outputs:
        return Strategy(kind=kind, scores=scores)
    return Strategy(kind=kind, scores=scores, interval=fit_interval(outputs["value"], held_out.values))
