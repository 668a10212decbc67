"""A batch's predictions, held as columns until a format writes them."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from rowcast.models.columns.column import Floats, Integers, Mask


@dataclass(slots=True)
class Coded:
    """A column with few distinct values: texts, or tuples of feature names."""

    codes: Integers
    values: tuple[Any, ...]

    def __getitem__(self, rows: slice) -> "Coded":
        return Coded(self.codes[rows], self.values)

    def tolist(self) -> list[Any]:
        if len(self.values) == 1:
            return [self.values[0]] * len(self.codes)
        return list(map(self.values.__getitem__, self.codes.tolist()))


@dataclass(slots=True)
class Keyed:
    """A number per class or feature: an object in JSON, and columns named `<prefix>_<key>` in a table."""

    prefix: str
    keys: tuple[str, ...]
    numbers: Floats  # (rows, keys)


@dataclass(slots=True)
class Explanation:
    base: Floats
    contributions: Keyed


Answer = dict[str, Floats | Coded | Keyed | Explanation]
FlatAnswer = dict[str, Floats | Coded]


def no_names(count: int) -> Coded:
    return Coded(np.zeros(count, np.int64), ((),))


def names_where(count: int, rows: Integers, marks: Mask, names: tuple[str, ...]) -> Coded:
    """A column of `count` rows. The given `rows` hold the names that `marks` picks for them; the rest hold none."""
    packed = np.ascontiguousarray(marks).view(f"V{len(names)}")[:, 0].tolist()  # Each row's marks, as bytes.
    patterns = {pattern: code for code, pattern in enumerate(dict.fromkeys(packed), 1)}
    codes = np.zeros(count, np.int64)
    codes[rows] = list(map(patterns.__getitem__, packed))
    return Coded(codes, ((), *(tuple(compress(names, pattern)) for pattern in patterns)))


def flatten(answer: Answer) -> FlatAnswer:
    """The answer as a table's columns, with lists joined by spaces."""
    flat: FlatAnswer = {}
    for name, column in answer.items():
        if isinstance(column, Explanation):
            flat[f"{name}_base"] = column.base
            column = column.contributions
        if isinstance(column, Keyed):
            flat |= {f"{column.prefix}_{key}": column.numbers[:, i] for i, key in enumerate(column.keys)}
        elif isinstance(column, Coded) and isinstance(column.values[0], tuple):
            flat[name] = Coded(column.codes, tuple(map(" ".join, column.values)))
        else:
            flat[name] = column
    return flat
