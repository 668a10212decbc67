"""Fits every strategy of a recipe, scores it on rows that it has not seen, and assembles the model."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from rowcast.models.arrays import Integers
from rowcast.models.manifest import Manifest, Strategy
from rowcast.models.model import Model
from rowcast.models.predictors.base import Outputs
from rowcast.models.scores import predict_outputs, score
from rowcast.models.tables.labelled import Labelled
from rowcast.training.dataset import Dataset
from rowcast.training.fitters.base import Losses, Task
from rowcast.training.intervals import fit_interval
from rowcast.training.processes import one_thread, side_by_side
from rowcast.training.recipe import Recipe, with_file
from rowcast.training.splits import FOLDS, Split, cross_validation, holdout
from rowcast.training.summary import background, describe


@dataclass(frozen=True)
class Fit:
    """One strategy fitted to some rows."""

    model: Model
    losses: Losses
    seconds: float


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


def fit(recipe: Recipe, dataset: Dataset, strategy: str, chosen: Integers, device: str = "cpu") -> Fit:
    """Everything that is learnt, from fills and ranges to weights, is learnt from the `chosen` rows alone."""
    rows = dataset.rows[chosen]
    features = describe(dataset.features, rows.x, recipe.fill_blanks)
    task = Task(rows.x, rows.values, rows.classes, features, dataset.target.classes, recipe.seed, device)
    with one_thread():
        started = time.perf_counter()
        fitted = recipe.strategies[strategy].fit(task)
        seconds = time.perf_counter() - started
    manifest = Manifest(
        features=features,
        target=dataset.target,
        strategies={strategy: Strategy(kind=fitted.part.kind)},
        background=background(features, replace(rows, x=task.filled)),
    )
    model = Model(recipe.name, 0, manifest, {strategy: fitted.part})
    return Fit(model, fitted.losses, seconds)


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
    calls = [(recipe, dataset, name, chosen, device) for name in recipe.strategies for chosen in fitted_on]
    fits: dict[str, list[Fit]] = {name: [] for name in recipe.strategies}
    progress(0, len(calls))
    for done, result in enumerate(side_by_side(fit, calls, jobs if device == "cpu" else 1), 1):
        fits[result.model.manifest.default_strategy].append(result)
        progress(done, len(calls))

    held_out = rows[np.concatenate([split.scored for split in splits])]
    outputs = {name: _held_out_outputs(name, fits[name], splits, rows) for name in fits}
    published = {name: fits[name][-1] for name in fits}
    parts = {name: published[name].model.parts[name] for name in fits}
    strategies = {name: _judged(parts[name].kind, outputs[name], held_out) for name in fits}
    default = recipe.default_strategy or min(strategies, key=lambda name: _badness(strategies[name].scores))

    # A version may be shared, so it must not hold the path that its table was read from.
    stored_recipe = with_file(recipe, Path(recipe.data.file).name)
    manifest = published[default].model.manifest.model_copy(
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
    model = Model(recipe.name, 0, manifest, parts)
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
    fitted_on = [split.kept for split in splits]
    fitted_on.append(np.arange(len(rows)))
    scoring = f"Scored by {FOLDS}-fold cross-validation; the version is then fitted on all {len(rows):,} rows."
    return splits, fitted_on, scoring


def _held_out_outputs(strategy: str, fits: list[Fit], splits: list[Split], rows: Labelled) -> Outputs:
    """Each split's scored rows, as predicted by the fit that did not see them."""
    pieces = []
    for split_fit, split in zip(fits, splits, strict=False):
        pieces.append(predict_outputs(split_fit.model, rows.x[split.scored], strategy))
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _judged(kind: str, outputs: Outputs, held_out: Labelled) -> Strategy:
    scores = score(outputs, held_out.values, held_out.classes)
    # A number that goes through a class is either exact or off by a whole base, which no interval describes.
    if held_out.values is None or "class" in outputs:
        return Strategy(kind=kind, scores=scores)
    return Strategy(kind=kind, scores=scores, interval=fit_interval(outputs["value"], held_out.values))


def _badness(scores: dict[str, float]) -> tuple[float, float]:
    """What the default strategy has least of. The log loss breaks ties in accuracy."""
    error = scores["mse"] if "mse" in scores else -scores["accuracy"]
    return error, scores.get("log_loss", np.inf)
