"""A rule table: the first rule that holds decides, and otherwise the nearest centroid."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.columns.names import suggestion
from rowcast.models.device import Array
from rowcast.models.encoders.filler import Filler
from rowcast.models.errors import RecipeError
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context, Outputs, Predictor
from rowcast.models.predictors.conditions import Condition, parse
from rowcast.models.predictors.descriptions import Description, RuleTable

FALLBACK = "nearest centroid"
_UNDECIDED = -1


class Rules(Predictor):
    """Its data holds `rules`, `centroids`, `centroid_features` and `whitening`."""

    def __init__(self, part: Part, context: Context) -> None:
        whens = [rule["when"] for rule in part.data["rules"]]
        thens = [rule["then"] for rule in part.data["rules"]]
        _require_classes([*thens, *part.data["centroids"]], context.classes)

        self._xp = context.device.xp
        self._fill = Filler.of_known_blanks(context.features, context.device)
        self._first_match = _FirstMatch(whens, context)
        self._centroids = _Centroids(part.data, context)
        classes = [context.classes.index(label) for label in thens]
        self._class_of_rule = context.device.put(np.array([*classes, _UNDECIDED]))
        self._thens = thens
        self.rules = (*whens, FALLBACK)
        self.cost = self._first_match.cost + self._centroids.cost
        self.width = max(self._first_match.width, self._centroids.width)

    def predict(self, x: Array) -> Outputs:
        x = self._fill(x)
        rule = self._first_match.find(x)
        decided = self._class_of_rule[rule]
        nearest = self._centroids.nearest_class(x)
        return {"class": self._xp.where(decided == _UNDECIDED, nearest, decided), "rule": rule}

    def describe(self, sample: Floats) -> list[Description]:
        return [RuleTable(list(zip(self.rules, [*self._thens, None], strict=True)))]


class _FirstMatch:
    """Finds the first rule that holds for each row, testing all the conditions of all the rules at once."""

    def __init__(self, whens: list[str], context: Context) -> None:
        # A rule becomes one clause for each of its alternatives. A clause holds if all its conditions do.
        conditions: list[Condition] = []
        clause_of_condition: list[int] = []
        rule_of_clause: list[int] = []
        for rule, when in enumerate(whens):
            for clause in parse(when, context.features):
                conditions += clause
                clause_of_condition += [len(rule_of_clause)] * len(clause)
                rule_of_clause.append(rule)
        # The last clause is the fallback's. It has no conditions, so it always holds.
        rule_of_clause.append(len(whens))
        membership = np.array(clause_of_condition, np.int64)[:, None] == np.arange(len(rule_of_clause))

        put = context.device.put
        self._xp = context.device.xp
        self._feature = put(np.array([condition.feature for condition in conditions], np.int64))
        self._low = put(np.array([condition.low for condition in conditions], np.float32))
        self._high = put(np.array([condition.high for condition in conditions], np.float32))
        self._negated = put(np.array([condition.negated for condition in conditions], np.bool_))
        self._membership = put(membership.astype(np.float32))  # (conditions, clauses)
        self._rule_of_clause = put(np.array(rule_of_clause))
        self.cost = membership.size
        self.width = max(membership.shape)

    def find(self, x: Array) -> Array:
        xp = self._xp
        values = xp.astype(x, xp.float32)[:, self._feature]  # (rows, conditions)
        within = (values >= self._low) & (values <= self._high)
        failed = within == self._negated
        failures = xp.astype(failed, xp.float32) @ self._membership  # (rows, clauses)
        first_without_failure = xp.argmin(failures, axis=1)
        return self._rule_of_clause[first_without_failure]


class _Centroids:
    """Distances are Euclidean after `whitening`, which makes them Mahalanobis unless it is the identity."""

    def __init__(self, table: dict[str, Any], context: Context) -> None:
        names = [feature.name for feature in context.features]
        measured = [names.index(name) for name in table["centroid_features"]]
        whitening = np.zeros((len(names), len(measured)))
        whitening[measured] = table["whitening"]

        labels = sorted(table["centroids"], key=context.classes.index)
        centroids = np.array([table["centroids"][label] for label in labels])
        whitened = centroids @ np.array(table["whitening"])

        put = context.device.put
        self._xp = context.device.xp
        self._whitening = put(whitening)
        self._centroids = put(whitened)
        self._classes = put(np.array([context.classes.index(label) for label in labels]))
        self.cost = whitening.size + 10 * whitened.size
        self.width = whitened.size

    def nearest_class(self, x: Array) -> Array:
        """A tie goes to the first class."""
        xp = self._xp
        offsets = (x @ self._whitening)[:, None, :] - self._centroids  # (rows, centroids, measured features)
        distances = xp.vecdot(offsets, offsets)
        return self._classes[xp.argmin(distances, axis=1)]


def _require_classes(labels: Iterable[str], classes: tuple[str, ...]) -> None:
    for label in labels:
        if label not in classes:
            known = ", ".join(map(repr, classes))
            hint = suggestion(label, classes)
            raise RecipeError(f"The rule table names the class {label!r}, but the data's classes are {known}.{hint}")
