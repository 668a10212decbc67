"""A rule table: the first rule that holds decides, and otherwise the nearest centroid."""

import numpy as np

from rowcast.models.columns.names import suggestion
from rowcast.models.device import Array
from rowcast.models.errors import RecipeError
from rowcast.models.predictors.base import Context, Outputs, Parts, Predictor
from rowcast.models.predictors.conditions import parse

FALLBACK = "nearest centroid"


class Rules(Predictor):
    def __init__(self, parts: Parts, context: Context) -> None:
        table, classes, put = parts["rules.json"], context.classes, context.device.put
        self._xp = context.device.xp
        rules = table["rules"]
        self.rules = (*(rule["when"] for rule in rules), FALLBACK)
        for label in (*(rule["then"] for rule in rules), *table["centroids"]):
            if label not in classes:
                raise RecipeError(
                    f"The rule table names the class {label!r}, but the data's classes are "
                    f"{', '.join(map(repr, classes))}.{suggestion(label, classes)}"
                )

        # Rules become clauses, one per alternative. The last clause is empty, so it always holds.
        clauses = [(i, c) for i, rule in enumerate(rules) for c in parse(rule["when"], context.features)]
        clauses.append((len(rules), []))
        conditions = [condition for _, clause in clauses for condition in clause]
        owners = np.array([i for i, (_, clause) in enumerate(clauses) for _ in clause], np.int64)
        self._feature = put(np.array([condition.feature for condition in conditions], np.int64))
        self._low = put(np.array([condition.low for condition in conditions], np.float32))
        self._high = put(np.array([condition.high for condition in conditions], np.float32))
        self._negated = put(np.array([condition.negated for condition in conditions], np.bool_))
        self._membership = put((owners[:, None] == np.arange(len(clauses))).astype(np.float32))
        self._rule_of_clause = put(np.array([rule for rule, _ in clauses]))
        self._class_of_rule = put(np.array([*(classes.index(rule["then"]) for rule in rules), -1]))

        # Distances are Euclidean after `whitening`, which makes them Mahalanobis unless it is the identity.
        names = [feature.name for feature in context.features]
        labels = sorted(table["centroids"], key=classes.index)
        whitening = np.zeros((len(names), len(table["centroid_features"])))
        whitening[[names.index(name) for name in table["centroid_features"]]] = table["whitening"]
        centroids = np.array([table["centroids"][label] for label in labels]) @ np.array(table["whitening"])
        self._whitening, self._centroids = put(whitening), put(centroids)
        self._class_of_centroid = put(np.array([classes.index(label) for label in labels]))
        self.cost = len(conditions) * len(clauses) + whitening.size + 10 * centroids.size

    def predict(self, x: Array) -> Outputs:
        xp = self._xp
        values = xp.astype(x, xp.float32)[:, self._feature]
        failed = ((values >= self._low) & (values <= self._high)) == self._negated
        failures = xp.astype(failed, xp.float32) @ self._membership  # (rows, clauses)
        rule = self._rule_of_clause[xp.argmin(failures, axis=1)]  # Ties go to the first, here and below.
        offsets = (x @ self._whitening)[:, None, :] - self._centroids
        nearest = self._class_of_centroid[xp.argmin(xp.vecdot(offsets, offsets), axis=1)]
        decided = self._class_of_rule[rule]
        return {"class": xp.where(decided < 0, nearest, decided), "rule": rule}
