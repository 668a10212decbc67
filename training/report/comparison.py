"""Sets the strategies beside each other, and beside the yardstick of ignoring every feature."""

import timeit
from dataclasses import dataclass

import numpy as np

from rowcast.models.columns.column import Floats
from rowcast.models.predictors.base import Outputs
from rowcast.models.scores import score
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
    """In seconds."""

    training: float
    one_row: float
    thousand_rows: float


def yardstick(training: Training) -> Yardstick:
    """Always the mean, and always the commonest class, of the rows that each split fits on."""
    rows, held_out = training.rows, training.held_out
    sizes = [len(scored) for _, scored in training.splits]
    outputs: Outputs = {}
    scores = {}
    if rows.values is not None:
        outputs["value"] = np.repeat([rows.values[kept].mean() for kept, _ in training.splits], sizes)
    if rows.classes is not None:
        count = len(training.model.target.classes)
        shares = [np.bincount(rows.classes[kept], minlength=count) / len(kept) for kept, _ in training.splits]
        outputs["class"] = np.repeat(np.argmax(shares, axis=1), sizes)
        # Split by split and without copies: a row of shares for each of a million rows would take a gigabyte.
        losses = [
            score({"class": share.argmax(), "probabilities": np.broadcast_to(share, (len(y), count))}, None, y)
            for share, y in zip(shares, (rows.classes[scored] for _, scored in training.splits), strict=True)
        ]
        scores["log_loss"] = float(np.average([loss["log_loss"] for loss in losses], weights=sizes))
    return Yardstick(outputs, score(outputs, held_out.values, held_out.classes) | scores)


def verdict(training: Training, yardstick: Yardstick) -> Verdict:
    held_out = training.held_out

    def losses(outputs: Outputs) -> Floats:
        if held_out.values is None:
            return np.asarray(outputs["class"] != held_out.classes, np.float64)
        return np.asarray((outputs["value"] - held_out.values) ** 2)

    strategies = training.model.manifest.strategies  # The default is first, so it wins a tie.
    lead = losses(yardstick.outputs) - losses(training.outputs[next(iter(strategies))])
    chance = 2 * lead.std() / np.sqrt(len(lead))  # Two standard errors.
    return Verdict(
        measure="accuracy" if held_out.values is None else "rmse",
        clear=bool(len(lead) >= _FEWEST_TO_JUDGE and lead.mean() > chance),
        best=min(strategies, key=lambda name: float(losses(training.outputs[name]).mean())),
    )


def cost(training: Training, strategy: str, sample: Floats) -> Cost:
    def fastest(x: Floats, runs: int) -> float:
        return min(timeit.repeat(lambda: training.model.predict(x, strategy), number=1, repeat=runs))

    batch = sample[np.arange(_TIMED_ROWS) % len(sample)]
    return Cost(training.fits[strategy].seconds, fastest(batch[:1], 30), fastest(batch, 3))
