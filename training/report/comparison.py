"""Sets the strategies beside each other, and beside the yardstick of ignoring every feature."""

import timeit
from dataclasses import dataclass
from functools import partial

import numpy as np

from rowcast.models.predictors.base import Outputs
from rowcast.models.scores import log_losses
from rowcast.models.tables.labelled import Labelled
from rowcast.training.train import Training

_TIMED_ROWS = 1000


@dataclass(frozen=True)
class Yardstick:
    outputs: Outputs
    scores: dict[str, float]


@dataclass(frozen=True)
class Verdict:
    measure: str  # "rmse", "accuracy" or "auc"
    clear: bool  # The default strategy's lead over the yardstick is more than chance would give.
    best: str  # The strategy that does best by the measure.


@dataclass(frozen=True)
class Cost:
    """The seconds that a strategy takes."""

    training: float
    one_row: float
    thousand_rows: float


def yardstick(training: Training) -> Yardstick:
    """Always the mean, and always the commonest class, of the rows that each split fits on."""
    rows = training.rows
    splits = training.splits
    sizes = [len(split.scored) for split in splits]
    outputs: Outputs = {}
    scores = {}
    if rows.values is not None:
        means = [rows.values[split.kept].mean() for split in splits]
        outputs["value"] = np.repeat(means, sizes)
    if rows.classes is not None:
        class_count = len(training.model.target.classes)
        commonest = []
        losses = []
        for split in splits:
            shares = np.bincount(rows.classes[split.kept], minlength=class_count) / len(split.kept)
            commonest.append(shares.argmax())
            # This is a view, because a copy of the shares for each of a million rows would take a gigabyte.
            probabilities = np.broadcast_to(shares, (len(split.scored), class_count))
            losses.append(log_losses(probabilities, rows.classes[split.scored]).mean())
        outputs["class"] = np.repeat(commonest, sizes)
        scores["log_loss"] = float(np.average(losses, weights=sizes))
    if (positive := training.outcomes.positive) is not None:
        scores |= {"auc": 0.5, "average_precision": float(np.mean(training.outcomes.classes == positive))}
    return Yardstick(outputs, training.outcomes.scores(outputs) | scores)


def verdict(training: Training, yardstick: Yardstick) -> Verdict:
    manifest = training.model.manifest
    outcomes = training.outcomes
    outputs = training.outputs[manifest.default_strategy]
    measure = "accuracy" if outcomes.values is None else "rmse"
    lead, margin = outcomes.difference(
        outcomes.losses(outputs, measure), outcomes.losses(yardstick.outputs, measure), measure
    )
    clear = (-lead if measure == "rmse" else lead) > margin
    # With a rare class, a model that ranks rows well may still be right no more often than the commonest class is.
    strategy = manifest.strategies[manifest.default_strategy]
    if not clear and strategy.scores.get("auc", 0) - strategy.margins.get("auc", 1) > 0.5:
        measure = "auc"
        clear = True
    # The default strategy comes first, so it wins a tie.
    sign = 1 if measure == "rmse" else -1
    best = min(manifest.strategies, key=lambda name: sign * manifest.scores[name].get(measure, 0))
    return Verdict(measure, bool(clear), best)


def cost(training: Training, strategy: str, sample: Labelled) -> Cost:
    def fastest(rows: Labelled, runs: int) -> float:
        predict = partial(training.model.predict, rows.x, strategy, texts=rows.texts)
        return min(timeit.repeat(predict, number=1, repeat=runs))

    batch = sample[np.arange(_TIMED_ROWS) % len(sample)]
    return Cost(training.fits[strategy].seconds, fastest(batch[:1], runs=30), fastest(batch, runs=3))
