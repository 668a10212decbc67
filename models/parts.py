"""What training has fitted, as plain data that can be stored."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class Part:
    """A fitted predictor or encoder. A strategy is one part, which may hold others.

    Attributes:
        kind: The name of the class that runs it.
        arrays: Its numbers, which are stored as safetensors.
        data: Anything else that it needs, which is stored as JSON.
        parts: The parts that it builds on, by their role: a network's "encoder", or a formula's "classifier".
    """

    kind: str
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, Part] = field(default_factory=dict)

    def find(self, role: str) -> Part | None:
        """The part of that role, however deep in this one it lies."""
        return self.parts.get(role) or next(filter(None, (part.find(role) for part in self.parts.values())), None)
