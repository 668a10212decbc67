"""Which strategy a version answers with, unless its recipe says."""

from collections.abc import Mapping

import numpy as np

from rowcast.models.predictors.base import Outputs
from rowcast.models.scores import Outcomes

# A strategy is level with the best if it is behind by less than chance would put it, but within these shares of
# the best's RMSE or log loss.
_ALWAYS_LEVEL = 0.002
_NEVER_LEVEL = 0.008


def default_strategy(outputs: Mapping[str, Outputs], actual: Outcomes, costs: Mapping[str, int]) -> str:
    """The cheapest of those that are level with the best on the held-out rows."""
    measure = actual.main_measure(*outputs.values())
    losses = {name: actual.losses(each, measure) for name, each in outputs.items()}
    best = min(losses.values(), key=np.mean)
    scale = best.mean() * (2 if measure == "rmse" else 1)  # A small share of the RMSE is twice that of its square.

    def is_level(name: str) -> bool:
        behind = losses[name] - best
        chance = behind.std() / np.sqrt(len(behind))
        return bool(behind.mean() <= np.clip(chance, _ALWAYS_LEVEL * scale, _NEVER_LEVEL * scale))

    return min(filter(is_level, losses), key=costs.__getitem__)
