"""What every kind of predictor is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from rowcast.models.arrays import Floats
from rowcast.models.columns.column import Feature
from rowcast.models.device import Array, Device
from rowcast.models.parts import Part
from rowcast.models.predictors.descriptions import Description

# Arrays with one entry per row, under some of these keys:
#   "value"          the predicted number
#   "class"          the index of the predicted class
#   "probabilities"  (rows, classes)
#   "rule"           the index of the rule that decided
Outputs = dict[str, Array]


@dataclass(frozen=True)
class Context:
    """What a predictor needs to know besides its own part."""

    features: tuple[Feature, ...]
    classes: tuple[str, ...]
    device: Device
    kinds: Mapping[str, type[Predictor]] = field(default_factory=dict)

    def build(self, part: Part) -> Predictor:
        """The predictor that runs a part. A predictor of predictors calls this for those that it holds."""
        return self.kinds[part.kind](part, self)


class Predictor(ABC):
    """Runs a fitted part.

    It computes through the array API, as `context.device.xp`, so that the same lines run on numpy and on CUDA.
    A row's outputs must not depend on the other rows, and `predict` must not change its argument or the
    predictor: requests from different callers share a call, and calls come from several threads.
    """

    cost: int  # Roughly the multiply-adds per row. It decides what is too heavy for the event loop.
    width: int = 0  # The most numbers that a row becomes in any step, if more than its features. It sizes blocks.
    rules: tuple[str, ...] = ()  # The texts that the "rule" output indexes.

    @abstractmethod
    def __init__(self, part: Part, context: Context) -> None:
        """Moves the part's arrays to the device, with `context.device.put`."""

    @abstractmethod
    def predict(self, x: Array) -> Outputs:
        """`x` is (rows, features): checked, and on the device. It may have no rows.

        It has blanks only in the features that had some in training. `Filler.of_known_blanks` fills those.
        If the predictor holds a "words" part, `Words` has added its columns after the features.
        """

    def describe(self, sample: Floats) -> list[Description]:
        """What it has learnt, for the report. `sample` is some training rows, and the device is the CPU."""
        return []
