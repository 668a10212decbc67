"""Where the default strategy does worst, and what each threshold would do."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rowcast.models.arrays import UNSEEN, Floats, Mask
from rowcast.models.columns.column import Feature
from rowcast.models.ranking import Ranking
from rowcast.training.train import Training

_EXAMINED_FEATURES = 12
_EXAMINED_CATEGORIES = 20
_FEWEST_ROWS = 30
_WORSE = 1.5  # Times the loss of the other rows.
_SHOWN = 5
_THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class WeakSpot:
    """The rows where a feature is `condition`, or equals `category`."""

    feature: Feature
    condition: str
    category: str | None
    rows: int
    loss: float  # Their RMSE, or their share of mistakes.
    loss_elsewhere: float


def weak_spots(training: Training, influence: Floats) -> list[WeakSpot]:
    """At most one for each of the leading features, the worst first."""
    model = training.model
    is_number = training.held_out.values is not None
    losses = training.outcomes.losses(training.outputs[model.strategy(None)], "rmse" if is_number else "accuracy")
    power = 0.5 if is_number else 1
    spots = []
    for index in np.argsort(-influence, kind="stable")[:_EXAMINED_FEATURES]:
        feature = model.features[index]
        own_spots = []
        for condition, category, chosen in _slices(feature, training.held_out.x[:, index]):
            count = int(chosen.sum())
            if min(count, len(chosen) - count) < _FEWEST_ROWS:
                continue
            here = losses[chosen].mean()
            elsewhere = losses[~chosen].mean()
            is_clear = here - elsewhere > 3 * losses[chosen].std() / np.sqrt(count)
            if is_clear and here**power > _WORSE * elsewhere**power:
                own_spots.append(WeakSpot(feature, condition, category, count, here**power, elsewhere**power))
        spots += sorted(own_spots, key=lambda spot: spot.loss)[-1:]
    return sorted(spots, key=lambda spot: -spot.loss)[:_SHOWN]


def _slices(feature: Feature, entries: Floats) -> Iterator[tuple[str, str | None, Mask]]:
    yield "blank", None, np.isnan(entries)
    if feature.type.is_coded:
        yield "a category not seen before", None, entries == UNSEEN
        for code in np.argsort(feature.counts)[::-1][:_EXAMINED_CATEGORIES].tolist():
            if label := feature.type.shown(code):
                yield "", label, entries == code
    elif feature.type.is_quantity and not np.isnan(entries).all():
        low, high = np.nanquantile(entries, [0.1, 0.9])
        yield f"below {low:,.4g}", None, entries < low
        yield f"above {high:,.4g}", None, entries > high


def thresholds(training: Training) -> list[tuple[float, float, float | None, float]]:
    """Some thresholds, each with the share of the rows that it answers as positive, its precision and its recall."""
    decision = training.model.decision
    outputs = training.outputs[training.model.strategy(None)]
    if decision is None or "probabilities" not in outputs:
        return []
    is_positive = np.asarray(training.held_out.classes == decision.positive)
    if not is_positive.any():
        return []
    ranking = Ranking(outputs["probabilities"][:, decision.positive], is_positive)
    shown = sorted({*_THRESHOLDS, decision.threshold, ranking.balanced_threshold()})
    return [(threshold, *ranking.at(threshold)) for threshold in shown]
