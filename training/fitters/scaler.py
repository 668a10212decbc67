"""Fits the encoder `rowcast.models.encoders.scaler.Scaler`."""

from collections.abc import Collection

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.device import CPU
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.errors import RecipeError
from rowcast.models.parts import Part
from rowcast.training.fitters.base import Task

_MAX_MARKED = 100  # Rarer categories of a feature share the all-zero input.
_MARK_SCALE = 0.5  # Dividing a rare category's mark by its own tiny spread would make it outweigh every number.
_CLEAR_GAIN = 0.1  # In log-likelihood per row.


def fit_scaler(task: Task, unscaled: Collection[str] = (), unskew: bool = False) -> tuple[Part, Floats]:
    """The fitted encoder, and the task's rows as it encodes them."""
    if unknown := set(unscaled) - {feature.name for feature in task.features}:
        raise RecipeError(f"`unscaled` names {', '.join(sorted(unknown))}, which the recipe has no feature for.")
    inputs: list[tuple[int, int, float]] = []  # Each input's source, code and knee.
    for index, feature in enumerate(task.features):
        entries = task.x[:, index]
        if feature.type.is_coded:
            inputs += [(index, code, 0) for code in _commonest_codes(feature.type.known(entries))]
        elif unskew and feature.name not in unscaled:
            inputs.append((index, -1, _knee(entries)))
        else:
            inputs.append((index, -1, 0))
    sources, codes, knees = zip(*inputs, strict=True)
    arrays = {
        "source": np.array(sources),
        "code": np.array(codes),
        "knee": np.array(knees, np.float64),
        "mean": np.zeros(len(inputs)),
        "scale": np.ones(len(inputs)),
    }

    # With these neutral statistics, the encoder gives the inputs that the real ones are measured on.
    raw = Scaler(Part("scaler", arrays), CPU)(task.x)
    is_scaled = np.array([task.features[source].name not in unscaled for source in sources])
    spreads = np.where(arrays["code"] >= 0, _MARK_SCALE, spread(raw))
    mean = np.where(is_scaled, raw.mean(axis=0), 0)
    scale = np.where(is_scaled, spreads, 1)
    return Part("scaler", arrays | {"mean": mean, "scale": scale}), (raw - mean) / scale


def spread(x: Floats) -> Floats:
    """The population standard deviation, or 1 for a column that is constant up to rounding."""
    deviation = x.std(axis=0)
    rounding = 1e-14 * np.abs(x).max(axis=0) + 1e-100
    return np.where(deviation > rounding, deviation, 1.0)


def _commonest_codes(codes: Floats) -> list[int]:
    counts = np.bincount(codes.astype(np.int64), minlength=1)
    commonest = np.argsort(-counts, kind="stable")[:_MAX_MARKED]
    return sorted(commonest.tolist())


def _knee(column: Floats) -> float:
    """Where asinh should turn from linear to logarithmic. It is 0 unless that makes the column more Gaussian."""
    if len(np.unique(column)) <= 2:
        return 0
    magnitudes = np.abs(column[column != 0])
    knee = max(float(np.quantile(magnitudes, 0.1)), 1e-100)
    # A Gaussian's log-likelihood gains by the narrower spread, and pays for the slope of the squashing.
    narrowing = np.log(spread(column) / spread(np.asinh(column / knee)))
    gain = narrowing - np.log(np.hypot(column, knee)).mean()
    return knee if gain > _CLEAR_GAIN else 0
