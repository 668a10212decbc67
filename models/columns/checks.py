"""The one check of values. It works on the matrix, so it serves every format."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rowcast.models.arrays import MAX_MAGNITUDE, Floats, Integers, Mask
from rowcast.models.columns.column import Column, Feature
from rowcast.models.errors import Problem

Bounds = tuple[float, float]  # Both ends are included.

_MOSTLY_BLANK = "Cannot be blank in this row, where more than half of the features that are not optional are blank."


def _as_fp32(number: float) -> float:
    return float(np.float32(number))


def bounds(column: Column) -> Bounds:
    """The declared bounds, widened to their float32 roundings so that a limit sent as FP32 is within them."""
    low = -MAX_MAGNITUDE
    high = MAX_MAGNITUDE
    if column.minimum is not None:
        low = min(column.minimum, _as_fp32(column.minimum))
    if column.above is not None:
        low = max(low, math.nextafter(column.above, math.inf))
    if column.maximum is not None:
        high = max(column.maximum, _as_fp32(column.maximum))
    return low, high


def seen_bounds(feature: Feature) -> Bounds:
    """The allowed numbers that lie within training's range once both are rounded to float32."""
    ends = np.array([feature.low, feature.high], np.float32)
    outwards = np.array([-np.inf, np.inf], np.float32)
    # A number rounds to an end until it is halfway to the next float32.
    low, high = (ends.astype(np.float64) + np.nextafter(ends, outwards)) / 2
    lowest_allowed, highest_allowed = bounds(feature)
    return max(low, lowest_allowed), min(high, highest_allowed)


class Checks:
    """Holds each column to its choices and its bounds. Where `narrower` bounds are given, no blank passes either."""

    def __init__(self, columns: Sequence[Column], narrower: Sequence[Bounds] = ()) -> None:
        self.columns = columns
        limits = narrower or [bounds(column) for column in columns]
        self._low = np.array([[low for low, _ in limits]])
        self._high = np.array([[high for _, high in limits]])

        self._optional = np.array([column.optional for column in columns])
        self._fillable = np.array([column.takes_blanks for column in columns]) & ~self._optional
        self._takes_blanks = not narrower and any(column.takes_blanks for column in columns)
        fillable = np.count_nonzero(self._fillable)
        # Where nearly all features are optional, the few others may have had no blank in training by mere chance.
        self._most_filled = fillable - 1 if 5 * fillable < len(columns) else fillable // 2

        self._whole = [index for index, column in enumerate(columns) if column.whole]

        # The choices of all columns lie in one array, so that one comparison serves them all.
        self._with_choices: list[int] = []  # The columns that have choices.
        self._first_choice: list[int] = []  # Where the choices of each of those begin.
        choices: list[float] = []
        owners: list[int] = []
        for index, column in enumerate(columns):
            if declared := column.type.choices:
                accepted = {*declared, *map(_as_fp32, declared)}
                self._with_choices.append(index)
                self._first_choice.append(len(choices))
                choices += accepted
                owners += [index] * len(accepted)
        self._choices = np.array(choices, np.float64)[:, None]
        self._column_of_choice = np.array(owners, np.int64)

    def allowed(self, x: Floats) -> Mask:
        """Which entries of the matrix pass."""
        allowed: Mask = (x >= self._low) & (x <= self._high)
        if self._whole:
            allowed[:, self._whole] &= np.rint(x[:, self._whole]) == x[:, self._whole]
        if self._with_choices:
            chosen = x.T.take(self._column_of_choice, 0) == self._choices  # (choices, rows)
            # An entry equals at most one choice, so a full count means that every entry has found one.
            if np.count_nonzero(chosen) < len(x) * len(self._with_choices):
                allowed[:, self._with_choices] &= np.logical_or.reduceat(chosen, self._first_choice).T
        if self._takes_blanks and not all_pass(allowed):
            blank = np.isnan(x)
            filled = blank & self._fillable
            # A row that is mostly blank would get a confident answer that is about no one.
            filled[np.count_nonzero(filled, axis=1) > self._most_filled] = False
            allowed |= filled | (blank & self._optional)
        return allowed

    def problems(self, x: Floats) -> Iterator[Problem]:
        """What is wrong with the matrix, row by row."""
        return (problem for _, _, problem in self.refusals(x, self.allowed(x)))

    def refusals(self, x: Floats, allowed: Mask) -> Iterator[tuple[int, int, Problem]]:
        """The row, column and problem of each entry that is not allowed, made only as they are asked for."""
        for row in failing_rows(allowed).tolist():
            for index in np.flatnonzero(~allowed[row]).tolist():
                column = self.columns[index]
                entry = float(x[row, index])
                message = _MOSTLY_BLANK if math.isnan(entry) and column.takes_blanks else column.type.complaint(entry)
                yield row, index, Problem(message, row=row, column=column.name)


def all_pass(allowed: Mask) -> bool:
    """The same as `allowed.all()`, in a fifth of its time for a row or two."""
    return 0 not in allowed.tobytes("A")


def failing_rows(allowed: Mask) -> Integers:
    passes: Mask = np.logical_and.reduce(allowed, axis=1)
    return (~passes).nonzero()[0]
