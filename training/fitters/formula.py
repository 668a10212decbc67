"""A formula over a classifier: the recipe gives the terms, and each class's base is fitted."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from rowcast.models.errors import RecipeError
from rowcast.models.parts import Part
from rowcast.training.fitters.base import Fitted, Fitter, Task

if TYPE_CHECKING:
    from rowcast.training.fitters import AnyFitter


class FormulaFitter(Fitter):
    kind: Literal["formula"]
    terms: dict[str, float]
    classifier: AnyFitter

    def fit(self, task: Task) -> Fitted:
        if task.values is None or task.classes is None or self.classifier.kind in (self.kind, "blend"):
            raise RecipeError(
                "A formula needs a numeric target, a `[target.label]` column, and a classifier of it "
                "that is neither a formula nor a blend."
            )
        names = [feature.name for feature in task.features if feature.type.is_measure]
        if unknown := self.terms.keys() - names:
            raise RecipeError(
                f"The formula's terms name {', '.join(sorted(unknown))}; they may name: {', '.join(names)}."
            )

        weights = np.array([self.terms.get(feature.name, 0) for feature in task.features])
        remainders = task.values - task.filled @ weights
        bases = {}
        for code, label in enumerate(task.labels):
            own = remainders[task.classes == code]
            # A fold may have no rows of a class, which then gets the mean of all rows.
            bases[label] = float(own.mean() if len(own) else remainders.mean())

        classifier = self.classifier.fit(task.for_classes())
        part = Part(self.kind, data={"terms": self.terms, "bases": bases}, parts={"classifier": classifier.part})
        return Fitted(part, classifier.losses)
