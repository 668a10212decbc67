"""Reads a rule's `when`: comparisons joined by `and` and `or`, with `and` binding tighter. Nothing is evaluated."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rowcast.models.arrays import MAX_MAGNITUDE, UNSEEN
from rowcast.models.columns.column import Feature
from rowcast.models.columns.names import suggestion
from rowcast.models.errors import RecipeError

_COMPARISON = re.compile(
    r"""\s*(?P<name>[^\s<>=!]+)\s*(?P<operator><=|>=|==|!=|<|>)\s*(?P<value>"[^"]*"|'[^']*'|[^\s"']+)"""
    r"(?:\s+(?P<joint>and|or)\s|\s*\Z)"
)


class Condition(NamedTuple):
    """Holds where a feature lies in [low, high], compared in float32; or where it does not, if negated."""

    feature: int
    low: float
    high: float
    negated: bool


def parse(when: str, features: Sequence[Feature]) -> list[list[Condition]]:
    """Alternatives, each a list of conditions that must all hold."""
    alternatives: list[list[Condition]] = [[]]
    position = 0
    while match := _COMPARISON.match(when, position):
        try:
            condition = _condition(match["name"], match["operator"], match["value"], features)
        except ValueError as error:
            raise RecipeError(f"In the rule {when!r}: {error}") from None
        alternatives[-1].append(condition)
        if match["joint"] is None:
            return alternatives
        if match["joint"] == "or":
            alternatives.append([])
        position = match.end()
    raise RecipeError(
        f"Cannot read the rule {when!r} from character {position + 1}. Write comparisons such as "
        "`width <= 2.5` or `colour == 'red'`, joined by `and` and `or`, without brackets."
    )


def _condition(name: str, operator: str, text: str, features: Sequence[Feature]) -> Condition:
    names = [feature.name for feature in features]
    if name not in names:
        raise ValueError(f"{name!r} is not a feature.{suggestion(name, names)}")
    index = names.index(name)
    feature = features[index]
    is_quoted = text[0] in "\"'"
    value = feature.type.parse(text[1:-1] if is_quoted else text)
    if not (feature.type.is_coded or feature.type.is_measure or feature.type.is_moment):
        raise ValueError(f"{name} is text, which no rule can compare.")
    if feature.type.is_coded and operator not in ("==", "!="):
        raise ValueError(f"{name} is a category, so compare it with == or !=.")
    is_unseen = feature.type.is_coded and value == UNSEEN
    if is_unseen or not abs(value) <= MAX_MAGNITUDE:
        raise ValueError(f"{name} cannot be {text}; it must be {feature.type.allowed()}.")

    value = float(np.float32(value))
    if operator in (">=", "<"):
        return Condition(index, value, np.inf, negated=operator == "<")
    if operator in ("<=", ">"):
        return Condition(index, -np.inf, value, negated=operator == ">")
    return Condition(index, value, value, negated=operator == "!=")
