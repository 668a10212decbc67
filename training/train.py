"""Fits every strategy of a recipe, scores it on rows that it has not seen, and assembles the model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from rowcast.models.arrays import Integers
from rowcast.models.decision import Decision
from rowcast.models.manifest import Strategy
from rowcast.models.model import Model
from rowcast.models.predictors.base import Outputs
from rowcast.models.scores import Outcomes
from rowcast.models.tables.labelled import Labelled
from rowcast.training import cautions
from rowcast.training.choice import default_strategy
from rowcast.training.dataset import Dataset
from rowcast.training.fitting import Fit
from rowcast.training.judging import as_their_fits_saw, judge
from rowcast.training.processes import one_thread
from rowcast.training.recipe import Recipe, with_paths
from rowcast.training.reference import summarise
from rowcast.training.splits import FOLDS, Split
from rowcast.training.trials import Workers, run_trials

_MANY_ROWS = 50_000  # From here, one fold is enough to score on.


@dataclass(frozen=True)
class Training:
    """A trained model, with all that its report shows."""

    recipe: Recipe
    model: Model
    rows: Labelled
    splits: list[Split]
    held_out: Labelled  # The splits' scored rows, one split after another.
    outcomes: Outcomes  # Of those rows.
    outputs: dict[str, Outputs]  # Each strategy's predictions for them.
    fits: dict[str, Fit]  # Each strategy's published fit.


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
    workers = Workers(device, jobs if device == "cpu" else 1, progress)
    splits, fitted_on, scoring = _plan_fits(recipe, dataset)
    trials = run_trials(recipe, dataset, splits, fitted_on, workers)
    published = {name: trial.fits[-1] for name, trial in trials.items()}

    held_out = as_their_fits_saw(rows, splits, next(iter(published.values())).manifest.features)
    outcomes = _outcomes(recipe, dataset, held_out)
    strategies = {}
    outputs = {}
    with one_thread():
        for name, trial in trials.items():
            decided = _decided(recipe, dataset, trial.outputs)
            strategies[name], outputs[name] = judge(published[name], decided, held_out, outcomes)
    costs = {name: fit.model(name).predictors[name].cost for name, fit in published.items()}
    default = recipe.default_strategy or default_strategy(outputs, outcomes, costs)

    # A version may be shared, so it must not hold the paths that its tables were read from.
    stored_recipe = with_paths(recipe, lambda path: Path(path).name)
    manifest = published[default].manifest.model_copy(
        update={
            "description": recipe.description,
            "strategies": {default: strategies[default]} | strategies,
            "positive": None if dataset.positive is None else dataset.target.classes[dataset.positive],
            "threshold": recipe.threshold,
            "scoring": scoring,
            "notes": (*recipe.data.notes, *(note.text for note in rows.notes)),
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "rows": len(rows),
            "data_sha256": dataset.sha256(),
            "reference": summarise(dataset, outputs[default]),
            "recipe": stored_recipe.model_dump(mode="json"),
        }
    )
    parts = {name: fit.part for name, fit in published.items()}
    found = (
        *cautions.of_scores(Model(recipe.name, 0, manifest, parts), outputs[default], held_out),
        *_score_forward(recipe, dataset, default, strategies[default], workers),
    )
    model = Model(recipe.name, 0, manifest.model_copy(update={"cautions": found}), parts)
    return Training(recipe, model, rows, splits, held_out, outcomes, outputs, published)


def _plan_fits(recipe: Recipe, dataset: Dataset) -> tuple[list[Split], list[Integers], str]:
    """The splits, the rows of each fit, and the method in words. The last fit is the one that is published."""
    splitter = dataset.splitter(recipe.seed)
    count = len(dataset.rows)
    if recipe.holdout:
        splits = [splitter.holdout(count, recipe.holdout)]
    else:
        splits = splitter.folds(dataset.rows)[-1 if count > _MANY_ROWS else 0 :]

    scored = sum(len(split.scored) for split in splits)
    method = f"by {FOLDS}-fold cross-validation" if len(splits) > 1 else f"on {scored:,} held-out rows"
    if recipe.time:
        periods = f"in {len(splits)} periods that are each" if len(splits) > 1 else "which are"
        method = f"forward in time by {recipe.time!r}, on the latest {scored:,} rows, {periods} predicted from earlier"
    elif recipe.group:
        method += f", keeping the rows of each {recipe.group!r} together"

    kept = [split.kept for split in splits]
    if recipe.holdout and splitter.is_random:
        return splits, kept, f"Scored {method}; the version is fitted on the other {len(kept[0]):,}."
    return splits, [*kept, np.arange(count)], f"Scored {method}; the version is then fitted on all {count:,} rows."


def _outcomes(recipe: Recipe, dataset: Dataset, held_out: Labelled) -> Outcomes:
    return Outcomes(held_out.values, held_out.classes, dataset.positive, in_runs=bool(recipe.time or recipe.group))


def _decided(recipe: Recipe, dataset: Dataset, outputs: Outputs) -> Outputs:
    return outputs if dataset.positive is None else Decision(dataset.positive, recipe.threshold).applied_to(outputs)


def _score_forward(recipe: Recipe, dataset: Dataset, name: str, stated: Strategy, workers: Workers) -> Iterator[str]:
    """Where a date may order the rows, the default strategy is scored that way too."""
    if recipe.time or not recipe.possible_time or dataset.possible_times is None:
        return
    forward = recipe.model_copy(update={"time": recipe.possible_time, "strategies": {name: recipe.strategies[name]}})
    dataset = replace(dataset, times=dataset.possible_times)
    split = dataset.splitter(recipe.seed).holdout(len(dataset.rows), 1 / FOLDS)
    outputs = _decided(recipe, dataset, run_trials(forward, dataset, [split], [split.kept], workers)[name].outputs)
    outcomes = _outcomes(forward, dataset, dataset.rows[split.scored])
    measure = outcomes.main_measure(outputs)
    at_random = (stated.scores[measure], stated.margins.get(measure, np.inf))
    later = (outcomes.scores(outputs)[measure], outcomes.margins(outputs).get(measure, np.inf))
    yield from cautions.of_time(recipe.possible_time, measure, at_random, later)
