"""How well predictions match what really happened."""

from typing import Any

import numpy as np

from rowcast.models.columns.column import Floats, Integers
from rowcast.models.model import Model
from rowcast.models.predictors.base import Outputs


def predict_outputs(model: Model, x: Floats, strategy: str) -> Outputs:
    """What is scored: the outputs as a caller would get them, with blanks filled and bounds applied."""
    outputs = model.run(np.where(np.isnan(x), model.typical, x), strategy)
    return outputs | {"value": model.bounded(outputs["value"])} if "value" in outputs else outputs


def score(outputs: Outputs, values: Floats | None, classes: Integers | None) -> dict[str, float]:
    """Every measure that applies. A class that the model does not know (-1) counts as missed."""
    scores: dict[str, Any] = {}
    if values is not None and "value" in outputs:
        errors = outputs["value"] - values
        mse = np.mean(errors**2)
        scores |= {"mse": mse, "rmse": np.sqrt(mse), "mae": np.mean(np.abs(errors))}
        if values.var() > 0:
            scores["r2"] = 1 - mse / values.var()
    if classes is not None and "class" in outputs:
        scores["accuracy"] = np.mean(outputs["class"] == classes)
        if "probabilities" in outputs:
            given = np.where(classes < 0, 0, outputs["probabilities"][np.arange(len(classes)), classes])
            scores["log_loss"] = -np.mean(np.log(np.maximum(given, 1e-15)))
    return {name: float(value) for name, value in scores.items()}
