"""Sets the strategies beside each other, and beside the yardstick of ignoring every feature."""

import timeit
from dataclasses import dataclass
from functools import partial

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.predictors.base import Outputs
from rowcast.models.scores import log_loss, score
from rowcast.models.tables.labelled import Labelled
from rowcast.training.train import Training

_TIMED_ROWS = 1000
_FEWEST_TO_JUDGE = 10  # Fewer rows say nothing of how much a lead varies.


@dataclass(frozen=True)
class Yardstick:
    outputs: Outputs
    scores: dict[str, float]


@dataclass(frozen=True)
class Verdict:
    measure: str  # "rmse" or "accuracy"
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
            losses.append(log_loss(probabilities, rows.classes[split.scored]))
        outputs["class"] = np.repeat(commonest, sizes)
        scores["log_loss"] = float(np.average(losses, weights=sizes))
    held_out = training.held_out
    return Yardstick(outputs, score(outputs, held_out.values, held_out.classes) | scores)


def verdict(training: Training, yardstick: Yardstick) -> Verdict:
    held_out = training.held_out

    def losses(outputs: Outputs) -> Floats:
        if held_out.values is None:
            return np.asarray(outputs["class"] != held_out.classes, np.float64)
        return np.asarray((outputs["value"] - held_out.values) ** 2)

    manifest = training.model.manifest
    lead = losses(yardstick.outputs) - losses(training.outputs[manifest.default_strategy])
    standard_error = lead.std() / np.sqrt(len(lead))
    # The default strategy comes first, so it wins a tie.
    mean_losses = {name: float(losses(training.outputs[name]).mean()) for name in manifest.strategies}
    return Verdict(
        measure="accuracy" if held_out.values is None else "rmse",
        clear=bool(len(lead) >= _FEWEST_TO_JUDGE and lead.mean() > 2 * standard_error),
        best=min(mean_losses, key=mean_losses.__getitem__),
    )


def cost(training: Training, strategy: str, sample: Labelled) -> Cost:
    def fastest(rows: Labelled, runs: int) -> float:
        predict = partial(training.model.predict, rows.x, strategy, texts=rows.texts)
        return min(timeit.repeat(predict, number=1, repeat=runs))

    batch = sample[np.arange(_TIMED_ROWS) % len(sample)]
    return Cost(training.fits[strategy].seconds, fastest(batch[:1], runs=30), fastest(batch, runs=3))
