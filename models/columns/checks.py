"""The one check of values, on the matrix, whatever format they came in."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from rowcast.models.columns.column import MAX_MAGNITUDE, Column, Feature, Floats, Integers, Mask
from rowcast.models.errors import Problem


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
    """Holds each column to its choices and its bounds, or to the `narrower` bounds given."""

    def __init__(self, columns: Sequence[Column], narrower: Sequence[tuple[float, float]] = ()) -> None:
        self.columns = columns
        self._low, self._high = np.array(narrower or [bounds(column) for column in columns]).T[:, None, :].copy()
        optional = np.array([column.optional for column in columns])
        self._optional = optional if optional.any() else None
        declared = [(0, 1) if column.kind == "boolean" else column.choices for column in columns]
        choices = {i: {*c, *map(_as_fp32, c)} for i, c in enumerate(declared) if c}
        self._with_choices = list(choices)
        # Every column's choices in one array, so that one comparison serves them all.
        self._choices = np.array([[choice] for some in choices.values() for choice in some], np.float64)
        self._chooser = np.array([i for i, some in choices.items() for _ in some], np.int64)
        self._first_choice = [0, *accumulate(map(len, choices.values()))][:-1]

    def allowed(self, x: Floats) -> Mask:
        """Which entries pass."""
        allowed: Mask = (x >= self._low) & (x <= self._high)
        if self._with_choices:
            chosen = x.T.take(self._chooser, 0) == self._choices
            if np.count_nonzero(chosen) < len(x) * len(self._with_choices):  # An entry equals at most one.
                allowed[:, self._with_choices] &= np.logical_or.reduceat(chosen, self._first_choice).T
        if self._optional is not None:
            allowed |= np.isnan(x) & self._optional
        return allowed

    def problems(self, x: Floats, allowed: Mask) -> Iterator[tuple[int, int, Problem]]:
        """The row, column and problem of each refused entry, made only as they are asked for."""
        for row in failing_rows(allowed).tolist():
            for index in np.flatnonzero(~allowed[row]).tolist():
                column = self.columns[index]
                blank = ", and cannot be blank or null" if math.isnan(x[row, index]) else ""
                yield row, index, Problem(f"Must be {column.allowed()}{blank}.", row=row, column=column.name)


def all_pass(allowed: Mask) -> bool:
    return 0 not in allowed.tobytes("A")  # For a row or two, a fifth of the time of `all`.


def failing_rows(allowed: Mask) -> Integers:
    passes: Mask = np.logical_and.reduce(allowed, axis=1)
    return (~passes).nonzero()[0]
