"""Fits the encoder `rowcast.models.encoders.scaler.Scaler`."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.device import CPU
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.errors import RecipeError
from rowcast.models.parts import Part
from rowcast.training.fitters.base import Task
from rowcast.training.fitters.levels import FittedLevels, left_out_means, level_means

_MAX_MARKED = 32  # A feature with more levels than this also goes in as the target's mean at each.
_MARK_SCALE = 0.5  # Dividing a rare level's mark by its own tiny spread would make it outweigh every number.
_MAX_AVERAGED_CLASSES = 10
_CLEAR_GAIN = 0.1  # In log-likelihood per row.


def fit_scaler(
    task: Task,
    unscaled: Collection[str] = (),
    unskew: bool = False,
    levels: FittedLevels | None = None,
) -> tuple[Part, Floats]:
    """The fitted encoder, and the task's rows as it encodes them. Without `levels`, it takes only the numbers."""
    features = task.features
    if unknown := set(unscaled) - {feature.name for feature in features}:
        raise RecipeError(f"`unscaled` names {', '.join(sorted(unknown))}, which the recipe has no feature for.")
    filled = task.filled
    inputs: list[_Input] = []
    for index, feature in enumerate(features):
        if not feature.type.is_coded:
            is_scaled = feature.name not in unscaled
            inputs.append(_Input(index, -1, _knee(filled[:, index]) if unskew and is_scaled else 0, is_scaled))

    arrays: dict[str, Any] = {}
    parts = {}
    if levels:
        parts["levels"] = levels.part
        inputs += _marks(levels, task, unscaled)
        targets = task.targets(_MAX_AVERAGED_CLASSES)
        averaged = np.flatnonzero(np.bincount(levels.owner) > _MAX_MARKED)
        arrays = {"averaged": averaged, "means": level_means(levels.of_rows[averaged], targets, len(levels.owner))}
        own_means = left_out_means(levels.of_rows[averaged], targets, len(levels.owner), task.seed)
        first = len(features) + len(levels.of_rows)
        inputs += [_Input(first + index, -1, 0, is_scaled=True) for index in range(own_means.shape[1])]

    arrays |= {
        "source": np.array([one.source for one in inputs], np.int64),
        "code": np.array([one.code for one in inputs], np.int64),
        "knee": np.array([one.knee for one in inputs], np.float64),
        "mean": np.zeros(len(inputs)),
        "scale": np.ones(len(inputs)),
    }
    # With these neutral statistics, the encoder gives the inputs that the real ones are measured on.
    raw = Scaler(Part("scaler", arrays, parts=parts), features, CPU)(task.x)
    if levels and own_means.size:
        raw[:, -own_means.shape[1] :] = own_means
    is_scaled_input = np.array([one.is_scaled for one in inputs], np.bool_)
    spreads = np.where(arrays["code"] >= 0, _MARK_SCALE, spread(raw))
    mean = np.where(is_scaled_input, raw.mean(axis=0), 0)
    scale = np.where(is_scaled_input, spreads, 1)
    return Part("scaler", arrays | {"mean": mean, "scale": scale}, parts=parts), (raw - mean) / scale


class _Input(NamedTuple):
    source: int
    code: int
    knee: float
    is_scaled: bool


def _marks(levels: FittedLevels, task: Task, unscaled: Collection[str]) -> Iterator[_Input]:
    """An input for each of a feature's commonest levels."""
    for position, source in enumerate(levels.part.arrays["source"].tolist()):
        own = np.flatnonzero(levels.owner == position)
        commonest = own[np.argsort(-levels.counts[own], kind="stable")[:_MAX_MARKED]]
        for level in sorted(commonest.tolist()):
            yield _Input(len(task.features) + position, level, 0, task.features[source].name not in unscaled)


def spread(x: Floats) -> Floats:
    """The population standard deviation, or 1 for a column that is constant up to rounding."""
    deviation = x.std(axis=0)
    rounding = 1e-14 * np.abs(x).max(axis=0) + 1e-100
    return np.where(deviation > rounding, deviation, 1.0)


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
