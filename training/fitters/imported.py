"""Stands in an imported version's recipe, where a fitter would."""

from typing import Literal

from rowcast.models.errors import RecipeError
from rowcast.training.fitters.base import Fitted, Fitter, Task


class ImportedFitter(Fitter):
    kind: Literal["onnx"]

    def fit(self, task: Task) -> Fitted:
        raise RecipeError("An ONNX model cannot be trained here. Bring one in with `rowcast import`.")
