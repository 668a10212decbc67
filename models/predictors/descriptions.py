"""The forms in which a predictor can tell the report what it has learnt."""

from dataclasses import dataclass

from rowcast.models.arrays import Floats
from rowcast.models.columns.column import ClassFormula


@dataclass(frozen=True)
class Weights:
    """How far the outputs move when one input rises and the others stay."""

    inputs: list[str]
    per_unit: list[float | None]  # For the first output. None where the effect is no straight line.
    per_deviation: Floats  # (inputs, outputs)


@dataclass(frozen=True)
class RuleTable:
    """Each rule's condition and class, in the order of the "rule" output. A fallback has no class of its own."""

    rules: list[tuple[str, str | None]]


@dataclass(frozen=True)
class Shares:
    """How much each member of a blend counts."""

    weights: dict[str, float]


Description = Weights | ClassFormula | RuleTable | Shares
