"""What every fitter is given, and what it gives back."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rowcast.models.arrays import Floats, Integers, Texts
from rowcast.models.columns.column import Feature
from rowcast.models.encoders.filler import Filler
from rowcast.models.frozen import Frozen
from rowcast.models.parts import Part
from rowcast.training.encoders.inputs import FittedInputs, fit_inputs
from rowcast.training.encoders.scaler import Input
from rowcast.training.splits import Splitter

Losses = list[tuple[int, float]]  # Some steps of an iterative fit, each with its training loss.

NEVER = -30.0  # The logit of a class that has no rows.
_AVERAGED_CLASSES = 10


@dataclass(frozen=True)
class Task:
    """Training rows. With `values` it is a regression, and `classes` is then only a label.

    Attributes:
        x: It has blanks, as the predictor will get them.
        labels: The classes' names. A fold may lack rows of some.
        is_published: This fit is the one that will be served, and is not just a fold's.
        threads: How many cores it may use, where their number does not change the result.
        splitter: It says which rows to hold out, for a fit that needs some.
    """

    x: Floats
    values: Floats | None
    classes: Integers | None
    features: tuple[Feature, ...]
    labels: tuple[str, ...]
    seed: int
    device: str
    texts: Texts | None = None
    is_published: bool = False
    threads: int = 1
    splitter: Splitter = field(default_factory=Splitter)

    @property
    def y(self) -> NDArray[Any]:
        """What is to be predicted: the values, or else the classes."""
        y = self.classes if self.values is None else self.values
        if y is None:
            raise ValueError("A task needs values or classes")
        return y

    @property
    def filled(self) -> Floats:
        """The rows, for a fitter that has no use for blanks."""
        filled: Floats = Filler.of_known_blanks(self.features)(self.x)
        return filled

    @cached_property
    def inputs(self) -> FittedInputs:
        """The rows as numbers and levels, with the encoders that make them so."""
        return fit_inputs(self.x, self.texts, self.features, self.targets(_AVERAGED_CLASSES), self.splitter)

    def feature_input(self, source: int, knee: float = 0, scale: float | None = None) -> Input:
        """A number goes on beyond training's range, and the answer says so. A text's length is held to that range."""
        if not self.features[source].type.has_words:
            return Input(source, knee, scale=scale)
        lengths = self.inputs.numbers[source]
        return Input(source, knee, lengths.min(), lengths.max(), scale)

    def targets(self, most_classes: int) -> Floats:
        """(rows, outputs): the values, or a mark for each of the commonest classes. Of two, one tells all."""
        if self.values is not None:
            return self.values[:, None]
        count = 1 if len(self.labels) == 2 else most_classes
        commonest = np.argsort(-np.bincount(self.y), kind="stable")[:count]
        return np.asarray(self.y[:, None] == commonest, np.float64)

    def some_rows(self, most: int) -> Integers | slice:
        """All the rows, or if there are too many a sample of them, in which every class is."""
        if len(self.x) <= most:
            return slice(None)
        chosen = self.splitter.sample(len(self.x), most)
        if self.values is None:
            return np.union1d(chosen, np.unique(self.y, return_index=True)[1])
        return chosen

    def for_classes(self) -> Task:
        return replace(self, values=None)


@dataclass(frozen=True)
class Fitted:
    part: Part
    losses: Losses = field(default_factory=list)


class Fitter(Frozen):
    """A strategy's section of a recipe. Its `kind` names the predictor that runs what it fits."""

    kind: str

    def fit(self, task: Task) -> Fitted:
        """Learns from the task's rows alone, and gives the same part whenever it gets the same task.

        It is called once for each fold and once for all rows, in other processes. If the recipe cannot work on
        this task, it raises RecipeError.
        """
        raise NotImplementedError
