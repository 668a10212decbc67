"""The mean of some small networks, whose numbers are cut into stretches."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from rowcast.training.fitters.base import Fitted, Fitter, Task


class BentNetworkFitter(Fitter):
    kind: Literal["bent-network"]
    hidden: tuple[PositiveInt, ...] = (32, 32)
    members: PositiveInt = 5
    bends: PositiveInt = 10
    steps: PositiveInt = 2500  # The most, for a table of up to 20,000 rows. A larger one gets twice as many.
    rate: PositiveFloat = 0.01
    decay: NonNegativeFloat = 0.1
    noise: NonNegativeFloat = 0.05

    def fit(self, task: Task) -> Fitted:
        from rowcast.training.networks import bent

        return bent.fit(self, task)
