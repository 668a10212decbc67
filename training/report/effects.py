"""How the default strategy's answer follows each of the features that matter most."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from rowcast.models.arrays import BLANK, Floats
from rowcast.models.columns.column import Feature
from rowcast.models.columns.dates import DAY
from rowcast.models.model import Model
from rowcast.models.scores import predict_outputs
from rowcast.models.tables.labelled import Labelled
from rowcast.training.report import charts

_FEATURES = 6
_POINTS = 25
_CATEGORIES = 8
_ROWS = 150
_WEEK = 7 * DAY
_LEAST_INFLUENCE = 0.01


@dataclass(frozen=True)
class Effect:
    """The mean answer over some rows, were the feature to have each of some values in all of them.

    Attributes:
        label: The class whose probability is shown: the positive one, or else the one that moves most. None for
            a number.
        curve: A picture, for a feature whose values lie on a scale.
        bars: Otherwise each value, and its mean answer. A blank is None, and may come beside a curve.
    """

    feature: Feature
    label: str | None
    curve: str | None
    bars: list[tuple[str | None, float]]


def effects(model: Model, sample: Labelled, influence: Floats) -> list[Effect]:
    ranked = [index for index in np.argsort(-influence, kind="stable").tolist() if influence[index] >= _LEAST_INFLUENCE]
    found = (_effect(model, sample, index) for index in ranked if _has_shape(model.features[index]))
    return list(islice(filter(None, found), _FEATURES))


def _has_shape(feature: Feature) -> bool:
    return feature.type.is_measure or feature.type.is_moment or feature.type.is_coded


def _effect(model: Model, sample: Labelled, index: int) -> Effect | None:
    feature = model.features[index]
    values = _values(feature, sample.x[:, index])
    if len(values) + bool(feature.blanks) < 2:
        return None
    entries = np.append(values, BLANK) if feature.blanks else values
    means, label = _mean_answers(model, sample[:_ROWS], index, entries)
    blank: list[tuple[str | None, float]] = [(None, float(means[-1]))] if feature.blanks else []
    if feature.type.labels or len(values) <= 2:
        bars = [(feature.type.shown(value), mean) for value, mean in zip(values, means.tolist(), strict=False)]
        return Effect(feature, label, None, sorted(bars, key=lambda bar: -bar[1]) + blank)
    up = "mean prediction" if label is None else "mean probability"
    return Effect(feature, label, charts.curve(values, means[: len(values)], up, feature.type.is_moment), blank)


def _values(feature: Feature, entries: Floats) -> Floats:
    """The commonest categories that may be shown, or numbers across the bulk of the rows."""
    known = feature.type.known(entries)
    values, counts = np.unique(known, return_counts=True)
    if feature.type.labels:
        commonest = values[np.argsort(-counts, kind="stable")]
        return np.array([value for value in commonest if feature.type.shown(value) is not None][:_CATEGORIES])
    if len(values) <= _POINTS:
        return values
    low, high = np.quantile(known, [0.02, 0.98])
    if feature.type.is_moment and high - low > _POINTS * _WEEK:
        # Whole weeks apart, or the days of the week would show as a zigzag.
        return np.arange(low, high, np.ceil((high - low) / _POINTS / _WEEK) * _WEEK)
    if feature.also_category:
        return np.unique(np.quantile(known, np.linspace(0.02, 0.98, _POINTS), method="nearest"))
    return np.unique(np.linspace(low, high, _POINTS))


def _mean_answers(model: Model, rows: Labelled, index: int, entries: Floats) -> tuple[Floats, str | None]:
    varied = rows[np.tile(np.arange(len(rows)), len(entries))]
    varied.x[:, index] = np.repeat(entries, len(rows))
    outputs = predict_outputs(model, varied.x, model.manifest.default_strategy, varied.texts)
    if "value" in outputs:
        return outputs["value"].reshape(len(entries), -1).mean(axis=1), None
    classes = model.target.classes
    probabilities = outputs["probabilities"] if "probabilities" in outputs else np.eye(len(classes))[outputs["class"]]
    means = probabilities.reshape(len(entries), len(rows), -1).mean(axis=1)
    shown = model.decision.positive if model.decision else int(np.ptp(means, axis=0).argmax())
    return means[:, shown], classes[shown]
