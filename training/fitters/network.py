"""The mean of some ReLU networks, which may learn from teachers."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from rowcast.training.fitters.base import Fitted, Fitter, Task


class NetworkFitter(Fitter):
    """What is left as None is chosen by the number of rows."""

    kind: Literal["network"]
    hidden: tuple[PositiveInt, ...] = (64, 64, 64)
    members: PositiveInt | None = None
    steps: PositiveInt | None = None
    epochs: PositiveInt | None = None  # It takes the place of `steps`.
    batch: PositiveInt | None = None
    optimizer: Literal["adamw", "sgd"] = "adamw"  # AdamW warms up and then follows a cosine; SGD is plain.
    rate: PositiveFloat = 0.01
    decay: NonNegativeFloat = 0.05
    noise: NonNegativeFloat | None = None  # In standard deviations of the inputs.
    teachers: tuple[Literal["gaussian-process", "trees", "lda"], ...] | None = None
    scale: bool = True
    unskew: bool = True

    def fit(self, task: Task) -> Fitted:
        from rowcast.training.networks import taught

        return taught.fit(self, task)
