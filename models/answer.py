"""A batch's predictions, held as columns until a format writes them."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from models.columns import Floats, Integers, Mask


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


def no_names(rows: int) -> Coded:
    return Coded(np.zeros(rows, np.int64), ((),))


def names_where(mask: Mask, names: tuple[str, ...]) -> Coded:
    """For each row, the names of the columns that are marked in it."""
    if not np.count_nonzero(mask):
        return no_names(len(mask))
    codes = np.zeros(len(mask), np.int64)
    marked = np.logical_or.reduce(mask, axis=1).nonzero()[0]
    rows = np.ascontiguousarray(mask[marked]).view(f"V{len(names)}")[:, 0].tolist()  # Each row's marks, as bytes.
    patterns = {pattern: code for code, pattern in enumerate(dict.fromkeys(rows), 1)}
    codes[marked] = list(map(patterns.__getitem__, rows))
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
