"""A weighted sum of other predictors' scores."""

from rowcast.models.arrays import Floats
from rowcast.models.device import Array
from rowcast.models.encoders.inputs import Encoded
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context
from rowcast.models.predictors.descriptions import Description, Shares
from rowcast.models.predictors.scorer import Scorer


class Blend(Scorer):
    """Its data holds the `weights` of its members, which are its parts of those names. They share its inputs."""

    def __init__(self, part: Part, context: Context) -> None:
        super().__init__(part, context)
        self._weights: dict[str, float] = part.data["weights"]
        self._members: list[tuple[float, Scorer]] = []
        for name, weight in self._weights.items():
            member = context.build(part.parts[f"member-{name}"])
            if not isinstance(member, Scorer):
                raise ValueError(f"{name} cannot be a member of a blend")
            self._members.append((weight, member))
        self.cost = sum(member.cost for _, member in self._members)
        self.width = max(self._inputs.width, *(member.width for _, member in self._members))

    def scores(self, encoded: Encoded) -> Array:
        first, *others = (weight * member.scores(encoded) for weight, member in self._members)
        return sum(others, start=first)

    def describe(self, sample: Floats) -> list[Description]:
        return [Shares(self._weights)]
