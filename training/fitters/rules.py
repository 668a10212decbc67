"""A rule table: the recipe's rules as they are written, and centroids for the rows that none decides."""

from typing import Literal

import numpy as np

from rowcast.models.columns.column import Record
from rowcast.models.errors import RecipeError
from rowcast.training.fitters.base import Fitted, Fitter, Task
from rowcast.training.fitters.scaler import spread


class Rule(Record):
    when: str
    then: str


class RulesFitter(Fitter):
    kind: Literal["rules"]
    rules: tuple[Rule, ...] = ()
    distance: Literal["mahalanobis", "euclidean"] = "mahalanobis"
    centroids: dict[str, tuple[float, ...]] | None = None  # By default, each class's mean.

    def fit(self, task: Task) -> Fitted:
        if task.values is not None:
            raise RecipeError("A rule table predicts classes. For a number, make it the `classifier` of a formula.")
        used = [index for index, feature in enumerate(task.features) if feature.kind != "category"]
        names = [task.features[index].name for index in used]
        x = task.x[:, used]
        # The commonest class alone is left when there is nothing to measure a distance by.
        present = np.unique(task.y) if used else [np.bincount(task.y).argmax()]
        means = {int(code): x[task.y == code].mean(axis=0) for code in present}
        centroids = self.centroids or {task.labels[code]: mean.tolist() for code, mean in means.items()}
        if any(len(centroid) != len(used) for centroid in centroids.values()):
            raise RecipeError(f"Each centroid needs {len(used)} numbers, for: {', '.join(names)}.")

        whitening = np.eye(len(used))
        if self.distance == "mahalanobis" and used:  # By the covariance within classes, pooled.
            scale = spread(x)
            residuals = np.vstack([x[task.y == code] - mean for code, mean in means.items()]) / scale
            variances, axes = np.linalg.eigh(residuals.T @ residuals / len(x))
            whitening = axes / np.sqrt(np.maximum(variances, 1e-6)) / scale[:, None]
        table = {
            "rules": [rule.model_dump() for rule in self.rules],
            "centroid_features": names,
            "centroids": centroids,
            "distance": self.distance,
            "whitening": whitening.tolist(),
        }
        return Fitted({"rules.json": table})
