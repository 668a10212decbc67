"""What every kind of predictor is given, and what it gives back."""

from dataclasses import dataclass
from typing import Any

from rowcast.models.columns.column import Feature
from rowcast.models.device import Array, Device

# A fitted predictor as it is stored: arrays under "NAME.safetensors", plain data under "NAME.json".
Parts = dict[str, dict[str, Any]]

# One entry per row under some of: "value", "class" (an index), "probabilities", "rule" (an index).
Outputs = dict[str, Array]


@dataclass(frozen=True)
class Context:
    features: tuple[Feature, ...]
    classes: tuple[str, ...]
    device: Device


class Predictor:
    cost: int  # Roughly the multiply-adds per row; it decides what is too heavy for the event loop.
    rules: tuple[str, ...] = ()  # The texts that the "rule" output indexes.

    def __init__(self, parts: Parts, context: Context) -> None:
        raise NotImplementedError

    def predict(self, x: Array) -> Outputs:
        """`x` is (rows, features), checked, without blanks, and on the context's device."""
        raise NotImplementedError


def read_out(xp: Any, y: Array) -> Outputs:
    """`y` is (outputs, rows), the layout that numpy is quickest on. One output is a value; several are logits."""
    if y.shape[0] == 1:
        return {"value": y[0]}
    weights = xp.exp(y - xp.max(y, axis=0))
    return {"class": xp.argmax(y, axis=0), "probabilities": (weights / xp.sum(weights, axis=0)).T}
