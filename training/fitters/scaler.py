"""Fits the statistics that `models.predictors.scaler` applies."""

from collections.abc import Collection
from typing import Any

import numpy as np

from rowcast.models.columns.column import Floats
from rowcast.models.device import CPU
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.errors import RecipeError
from rowcast.training.fitters.base import Task

_MAX_MARKED = 100  # Rarer categories of a feature share the all-zero input.


def fit_scaler(task: Task, unscaled: Collection[str] = (), unskew: bool = False) -> tuple[dict[str, Any], Floats]:
    """The scaler's arrays, and the task's rows as it gives them."""
    if unknown := set(unscaled) - {feature.name for feature in task.features}:
        raise RecipeError(f"`unscaled` names {', '.join(sorted(unknown))}, which the recipe has no feature for.")
    inputs: list[tuple[int, int, float]] = []
    for index, feature in enumerate(task.features):
        column = task.x[:, index]
        if feature.kind == "category":
            counts = np.bincount(column[column >= 0].astype(np.int64), minlength=1)
            inputs += [(index, code, 0) for code in sorted(np.argsort(-counts, kind="stable")[:_MAX_MARKED])]
        else:
            inputs.append((index, -1, _knee(column) if unskew and feature.name not in unscaled else 0))
    source, code, knee = zip(*inputs, strict=True)
    arrays = {"source": np.array(source), "code": np.array(code), "knee": np.array(knee, np.float64)}
    raw = Scaler(arrays | {"mean": np.zeros(len(inputs)), "scale": np.ones(len(inputs))}, CPU)(task.x)
    scaled = np.array([task.features[index].name not in unscaled for index in source])
    # Dividing a rare category's mark by its tiny spread would make it outweigh every number.
    scale = np.where(arrays["code"] >= 0, 0.5, spread(raw))
    arrays |= {"mean": np.where(scaled, raw.mean(axis=0), 0), "scale": np.where(scaled, scale, 1)}
    return arrays, (raw - arrays["mean"]) / arrays["scale"]


def spread(x: Floats) -> Floats:
    """The population standard deviation, or 1 for a constant."""
    deviation = x.std(axis=0)
    return np.where(deviation > 1e-14 * np.abs(x).max(axis=0) + 1e-100, deviation, 1.0)


def _knee(column: Floats) -> float:
    """Where asinh should turn from linear to logarithmic; 0 unless that makes the column clearly more Gaussian."""
    if len(np.unique(column)) <= 2:
        return 0
    knee = max(float(np.quantile(np.abs(column[column != 0]), 0.1)), 1e-100)
    gain = np.log(spread(column) / spread(np.asinh(column / knee))) - np.log(np.hypot(column, knee)).mean()
    return knee if gain > 0.1 else 0  # Log-likelihood per row.
