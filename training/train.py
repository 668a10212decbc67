"""Fits every strategy of a recipe, scores it on rows that it has not seen, and assembles the model."""

import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import joblib
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from rowcast.models.columns.column import Integers
from rowcast.models.manifest import Manifest, Strategy
from rowcast.models.model import Model
from rowcast.models.predictors.base import Outputs
from rowcast.models.scores import predict_outputs, score
from rowcast.models.tables.labelled import Labelled
from rowcast.training import splits as splitting
from rowcast.training.dataset import Dataset
from rowcast.training.fitters.base import Task
from rowcast.training.intervals import fit_interval
from rowcast.training.recipe import Recipe, with_file
from rowcast.training.summary import background, describe


@dataclass(frozen=True)
class Fit:
    """One strategy fitted to some rows."""

    model: Model
    losses: list[tuple[int, float]]
    seconds: float


@dataclass(frozen=True)
class Training:
    """A trained model, with all that its report shows."""

    recipe: Recipe
    model: Model
    rows: Labelled
    splits: list[splitting.Split]
    held_out: Labelled  # The splits' scored rows, one split after another.
    outputs: dict[str, Outputs]  # Each strategy's predictions for those.
    fits: dict[str, Fit]  # The published fits.


def fit(recipe: Recipe, dataset: Dataset, strategy: str, chosen: Integers, device: str = "cpu") -> Fit:
    """Everything that is learnt, from fills and ranges to weights, is learnt from the `chosen` rows alone."""
    rows = dataset.rows[chosen]
    features = describe(dataset.features, rows.x)
    rows = replace(rows, x=np.where(np.isnan(rows.x), [feature.typical for feature in features], rows.x))
    fitter = recipe.strategies[strategy]
    task = Task(rows.x, rows.values, rows.classes, features, dataset.target.classes, recipe.seed, device)
    torch.set_num_threads(1)  # Fits run side by side, and one thread makes the sums repeat exactly.
    with threadpool_limits(1):
        started = time.perf_counter()
        fitted = fitter.fit(task)
        seconds = time.perf_counter() - started
    manifest = Manifest(
        features=features,
        target=dataset.target,
        strategies={strategy: Strategy(kind=fitter.kind)},
        background=background(features, rows),
    )
    return Fit(Model(recipe.name, 0, manifest, {strategy: fitted.parts}), fitted.losses, seconds)


def train(
    recipe: Recipe,
    dataset: Dataset,
    device: str = "cpu",
    progress: Callable[[int, int], None] = lambda done, total: None,
    jobs: int = -1,
) -> Training:
    rows = dataset.rows
    if recipe.holdout:
        splits = [splitting.holdout(len(rows), recipe.holdout, recipe.seed)]
        fitted_on = [splits[0][0]]
        scoring = (
            f"Scored on {len(splits[0][1]):,} held-out rows; the version is fitted on the other {len(fitted_on[0]):,}."
        )
    else:
        splits = splitting.cross_validation(rows, recipe.seed)
        fitted_on = [*(kept for kept, _ in splits), np.arange(len(rows))]
        scoring = (
            f"Scored by {splitting.FOLDS}-fold cross-validation; the version is then fitted on all {len(rows):,} rows."
        )

    work = [(name, chosen) for name in recipe.strategies for chosen in fitted_on]
    parallel = joblib.Parallel(jobs if device == "cpu" else 1, return_as="generator", batch_size=1)
    # The workers start here and inherit this, so Ctrl-C reaches only us, and joblib then ends them quietly.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        results: Iterator[Fit] = parallel(joblib.delayed(fit)(recipe, dataset, *job, device) for job in work)
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
    fits: dict[str, list[Fit]] = {name: [] for name in recipe.strategies}
    progress(0, len(work))
    for done, (result, (name, _)) in enumerate(zip(results, work, strict=True), 1):
        fits[name].append(result)
        progress(done, len(work))

    held_out = rows[np.concatenate([scored for _, scored in splits])]
    outputs = {name: _held_out_outputs(name, some, splits, rows) for name, some in fits.items()}
    final = {name: some[-1] for name, some in fits.items()}
    strategies = {name: _judged(recipe.strategies[name].kind, outputs[name], held_out) for name in final}
    default = recipe.default_strategy or min(strategies, key=lambda name: _badness(strategies[name].scores))
    manifest = final[default].model.manifest.model_copy(
        update={
            "description": recipe.description,
            "strategies": {default: strategies[default]} | strategies,
            "scoring": scoring,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "rows": len(rows),
            "data_sha256": dataset.sha256(),
            "recipe": with_file(recipe, Path(recipe.data.file).name).model_dump(mode="json"),
        }
    )
    model = Model(recipe.name, 0, manifest, {name: result.model.parts[name] for name, result in final.items()})
    return Training(recipe, model, rows, splits, held_out, outputs, final)


def _held_out_outputs(strategy: str, fits: list[Fit], splits: list[splitting.Split], rows: Labelled) -> Outputs:
    pieces = [
        predict_outputs(fit.model, rows.x[scored], strategy) for fit, (_, scored) in zip(fits, splits, strict=False)
    ]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _judged(kind: str, outputs: Outputs, held_out: Labelled) -> Strategy:
    # A formula is either exact or off by a whole class's base, which no interval describes.
    values = None if "class" in outputs else held_out.values
    interval = None if values is None else fit_interval(outputs["value"], values)
    return Strategy(kind=kind, scores=score(outputs, held_out.values, held_out.classes), interval=interval)


def _badness(scores: dict[str, float]) -> tuple[float, float]:
    return scores["mse"] if "mse" in scores else -scores["accuracy"], scores.get("log_loss", np.inf)
