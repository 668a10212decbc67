"""What every fitter is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from rowcast.models.columns.column import Feature, Floats, Integers, Record
from rowcast.models.predictors.base import Parts


@dataclass(frozen=True)
class Task:
    """Training rows without blanks. With `values` it is a regression, and `classes` is then only a label."""

    x: Floats
    values: Floats | None
    classes: Integers | None
    features: tuple[Feature, ...]
    labels: tuple[str, ...]  # The classes' names. A fold may lack rows of some.
    seed: int
    device: str

    @property
    def y(self) -> NDArray[Any]:
        y = self.classes if self.values is None else self.values
        if y is None:
            raise ValueError("A task needs values or classes")
        return y


@dataclass(frozen=True)
class Fitted:
    parts: Parts
    losses: list[tuple[int, float]] = field(default_factory=list)  # By step, where fitting is iterative.


class Fitter(Record):
    """A strategy's section of a recipe. Its `kind` names the predictor that runs what it fits."""

    kind: str

    def fit(self, task: Task) -> Fitted:
        raise NotImplementedError
