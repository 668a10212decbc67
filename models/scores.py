"""How well predictions match what really happened."""

import numpy as np

from rowcast.models.arrays import Floats, Integers, Texts
from rowcast.models.model import Model
from rowcast.models.predictors.base import Outputs

_BLOCK_ROWS = 50_000
_SMALLEST_PROBABILITY = 1e-15  # Without a floor, one sure mistake would make the log loss infinite.


def predict_outputs(model: Model, x: Floats, strategy: str, texts: Texts | None = None) -> Outputs:
    """What is scored: the outputs as a caller would get them, with blanks filled and bounds applied."""
    starts = range(0, max(1, len(x)), _BLOCK_ROWS)
    blocks = [slice(start, start + _BLOCK_ROWS) for start in starts]
    pieces = [model.run(x[rows], strategy, None if texts is None else texts[rows]) for rows in blocks]
    outputs = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    if "value" in outputs:
        outputs["value"] = model.bounded(outputs["value"])
    return outputs


def score(outputs: Outputs, values: Floats | None, classes: Integers | None) -> dict[str, float]:
    """Every measure that applies. A class that the model does not know (-1) counts as missed."""
    scores = {}
    if values is not None and "value" in outputs:
        scores.update(_score_values(outputs["value"], values))
    if classes is not None and "class" in outputs:
        scores["accuracy"] = float(np.mean(outputs["class"] == classes))
        if "probabilities" in outputs:
            scores["log_loss"] = log_loss(outputs["probabilities"], classes)
    return scores


def log_loss(probabilities: Floats, classes: Integers) -> float:
    return float(log_losses(probabilities, classes).mean())


def log_losses(probabilities: Floats, classes: Integers) -> Floats:
    of_actual_class = probabilities[np.arange(len(classes)), classes]
    given = np.where(classes < 0, 0, of_actual_class)
    return -np.log(np.maximum(given, _SMALLEST_PROBABILITY))


def _score_values(predicted: Floats, actual: Floats) -> dict[str, float]:
    errors = predicted - actual
    mse = np.mean(errors**2)
    scores = {
        "mse": float(mse),
        "rmse": float(np.sqrt(mse)),
        "mae": float(np.mean(np.abs(errors))),
    }
    if actual.var() > 0:
        scores["r2"] = float(1 - mse / actual.var())
    return scores
