"""Which strategy a version answers with, unless its recipe says."""

from collections.abc import Mapping

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.predictors.base import Outputs
from rowcast.models.scores import log_losses
from rowcast.models.tables.labelled import Labelled

# A strategy is level with the best if it is behind by less than chance would put it, but within these shares of
# the best's RMSE or log loss.
_ALWAYS_LEVEL = 0.002
_NEVER_LEVEL = 0.008


def default_strategy(outputs: Mapping[str, Outputs], actual: Labelled, costs: Mapping[str, int]) -> str:
    """The cheapest of those that are level with the best on the held-out rows."""
    has_probabilities = all("probabilities" in each for each in outputs.values())
    losses = {name: _losses(each, actual, has_probabilities) for name, each in outputs.items()}
    best = min(losses.values(), key=np.mean)
    scale = best.mean() * (1 if actual.values is None else 2)  # A small share of the RMSE is twice that of its square.

    def is_level(name: str) -> bool:
        behind = losses[name] - best
        chance = behind.std() / np.sqrt(len(behind))
        return bool(behind.mean() <= np.clip(chance, _ALWAYS_LEVEL * scale, _NEVER_LEVEL * scale))

    return min(filter(is_level, losses), key=costs.__getitem__)


def _losses(outputs: Outputs, actual: Labelled, has_probabilities: bool) -> Floats:
    if actual.values is not None:
        return np.asarray((outputs["value"] - actual.values) ** 2)
    if has_probabilities and actual.classes is not None:
        return log_losses(outputs["probabilities"], actual.classes)
    return np.asarray(outputs["class"] != actual.classes, np.float64)
