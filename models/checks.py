"""The one check of values, on the matrix, whatever format they came in."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from models.columns import MAX_MAGNITUDE, Column, Feature, Floats, Mask
from models.errors import Problem


def _as_fp32(number: float) -> float:
    return float(np.float32(number))


def bounds(column: Column) -> tuple[float, float]:
    """Inclusive bounds, widened to their float32 roundings so that a limit sent as FP32 is within it."""
    low = -MAX_MAGNITUDE if column.minimum is None else min(column.minimum, _as_fp32(column.minimum))
    high = MAX_MAGNITUDE if column.maximum is None else max(column.maximum, _as_fp32(column.maximum))
    return low if column.above is None else max(low, math.nextafter(column.above, math.inf)), high


def seen_bounds(feature: Feature) -> tuple[float, float]:
    """The allowed numbers that lie within training's range once both are rounded to float32."""
    ends = np.array([feature.low, feature.high], np.float32)
    beyond = np.nextafter(ends, np.array([-np.inf, np.inf], np.float32))
    low, high = (ends.astype(np.float64) + beyond) / 2
    return max(low, bounds(feature)[0]), min(high, bounds(feature)[1])


class Checks:
    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self._low, self._high = np.array([bounds(column) for column in columns]).T[:, None, :].copy()
        self._optional = np.array([column.optional for column in columns])
        self._any_optional = bool(self._optional.any())
        choices = [(0, 1) if column.kind == "boolean" else column.choices for column in columns]
        self._choices = [(i, {*c, *map(_as_fp32, c)}) for i, c in enumerate(choices) if c]

    def allowed(self, x: Floats) -> Mask:
        """Which entries may be predicted from."""
        allowed: Mask = (x >= self._low) & (x <= self._high)
        for index, (first, *others) in self._choices:
            values = x[:, index]
            chosen = values == first
            for choice in others:
                chosen |= values == choice
            allowed[:, index] = chosen
        if self._any_optional:
            allowed |= np.isnan(x) & self._optional
        return allowed

    def among_choices(self, x: Floats) -> bool:
        """For a few rows that are known to be within bounds, a quicker way to find that all is allowed."""
        for index, choices in self._choices:  # noqa: SIM110 - a generator would take as long as the test
            if not choices.issuperset(x[:, index].tolist()):
                return False
        return True

    def problems(self, x: Floats, allowed: Mask) -> Iterator[tuple[int, int, Problem]]:
        """The row, column and problem of each refused entry, made only as they are asked for."""
        for row in np.flatnonzero(~allowed.all(axis=1)).tolist():
            for index in np.flatnonzero(~allowed[row]).tolist():
                column = self.columns[index]
                blank = ", and cannot be blank or null" if math.isnan(x[row, index]) else ""
                yield row, index, Problem(f"Must be {column.allowed()}{blank}.", row=row, column=column.name)
