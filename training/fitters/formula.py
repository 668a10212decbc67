"""A formula over a classifier: the recipe gives the terms, and each class's base is fitted."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from rowcast.models.errors import RecipeError
from rowcast.training.fitters.base import Fitted, Fitter, Task

if TYPE_CHECKING:
    from rowcast.training.fitters import AnyFitter


class FormulaFitter(Fitter):
    kind: Literal["formula"]
    terms: dict[str, float]
    classifier: "AnyFitter"

    def fit(self, task: Task) -> Fitted:
        if task.values is None or task.classes is None or self.classifier.kind == self.kind:
            raise RecipeError("A formula needs a numeric target, a `[target.label]` column, and a classifier of it.")
        names = [feature.name for feature in task.features if feature.kind != "category"]
        if unknown := self.terms.keys() - names:
            raise RecipeError(
                f"The formula's terms name {', '.join(sorted(unknown))}; they may name: {', '.join(names)}."
            )
        rest = task.values - task.x @ np.array([self.terms.get(feature.name, 0) for feature in task.features])
        groups = {label: rest[task.classes == code] for code, label in enumerate(task.labels)}
        bases = {label: float((group if len(group) else rest).mean()) for label, group in groups.items()}
        fitted = self.classifier.fit(replace(task, values=None))
        formula = {"terms": self.terms, "bases": bases, "classifier": self.classifier.kind}
        return replace(fitted, parts=fitted.parts | {"formula.json": formula})
