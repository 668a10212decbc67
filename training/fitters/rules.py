"""A rule table: the recipe's rules as they are written, and centroids for the rows that none decides."""

from typing import Literal

import numpy as np

from rowcast.models.arrays import Floats, Integers
from rowcast.models.errors import RecipeError
from rowcast.models.frozen import Frozen
from rowcast.models.parts import Part
from rowcast.training.encoders.scaler import spread
from rowcast.training.fitters.base import Fitted, Fitter, Task


class Rule(Frozen):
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
        measured = [index for index, feature in enumerate(task.features) if feature.type.is_measure]
        names = [task.features[index].name for index in measured]
        x = task.filled[:, measured]
        # With no feature to measure a distance by, the commonest class alone gets a centroid, and so always wins.
        classes = np.unique(task.y) if measured else [np.bincount(task.y).argmax()]
        means = {int(code): x[task.y == code].mean(axis=0) for code in classes}
        centroids = self.centroids or {task.labels[code]: mean.tolist() for code, mean in means.items()}
        if any(len(centroid) != len(measured) for centroid in centroids.values()):
            raise RecipeError(f"Each centroid needs {len(measured)} numbers, for: {', '.join(names)}.")

        whitening = np.eye(len(measured))
        if self.distance == "mahalanobis" and measured:
            whitening = _whitening(x, task.y, means)
        table = {
            "rules": [rule.model_dump() for rule in self.rules],
            "centroid_features": names,
            "centroids": centroids,
            "distance": self.distance,
            "whitening": whitening.tolist(),
        }
        return Fitted(Part(self.kind, data=table))


def _whitening(x: Floats, classes: Integers, means: dict[int, Floats]) -> Floats:
    """The matrix that turns the covariance within classes, pooled over them, into the identity."""
    scale = spread(x)
    residuals = np.vstack([x[classes == code] - mean for code, mean in means.items()]) / scale
    covariance = residuals.T @ residuals / len(x)
    variances, axes = np.linalg.eigh(covariance)
    # Without the floor, a direction in which no class varies would count without limit.
    deviations = np.sqrt(np.maximum(variances, 1e-6))
    whitening: Floats = axes / deviations / scale[:, None]
    return whitening
