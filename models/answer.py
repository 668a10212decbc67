"""A batch's predictions, held as columns until a format writes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from rowcast.models.arrays import FEW_ROWS, Floats, Integers, Mask

_FIXED_FIELDS = (
    "probabilities",
    "rule",
    "out_of_range",
    "imputed",
    "explanation",
    "explanation_base",
    "explanation_class",
)


@dataclass(slots=True)
class Coded:
    """A column with few distinct values, which are texts or tuples of feature names. `codes` index `values`."""

    codes: Integers
    values: tuple[Any, ...]

    def __getitem__(self, rows: slice) -> Coded:
        return Coded(self.codes[rows], self.values)

    @property
    def holds_lists(self) -> bool:
        return isinstance(self.values[0], tuple)

    def tolist(self) -> list[Any]:
        if len(self.values) == 1:
            return [self.values[0]] * len(self.codes)
        if len(self.codes) <= FEW_ROWS:
            return list(map(self.values.__getitem__, self.codes.tolist()))
        values: list[Any] = np.fromiter(self.values, object, len(self.values)).take(self.codes).tolist()
        return values


@dataclass(slots=True)
class Keyed:
    """A number per class or feature: an object in JSON, and columns named `<prefix>_<key>` in a table."""

    prefix: str
    keys: tuple[str, ...]
    numbers: Floats  # (rows, keys)

    def columns(self) -> dict[str, Floats]:
        return {f"{self.prefix}_{key}": self.numbers[:, index] for index, key in enumerate(self.keys)}


@dataclass(slots=True)
class Explanation:
    """In each row, the base and the contributions add up to what is explained."""

    base: Floats
    contributions: Keyed
    of_class: Coded | None = None  # Of two classes, the one whose probability that is.


Answer = dict[str, Floats | Coded | Keyed | Explanation]
FlatAnswer = dict[str, Floats | Coded]


def field_name(column: str, features: Sequence[str], classes: Sequence[str]) -> str:
    """What a predicted column is called in an answer: its own name, unless another field has that."""
    taken = {
        *_FIXED_FIELDS,
        *(f"contribution_{feature}" for feature in features),
        *(f"probability_{label}" for label in classes),
    }
    return f"predicted_{column}" if column in taken else column


def no_names(count: int) -> Coded:
    """A column of `count` empty lists."""
    return Coded(np.zeros(count, np.int64), ((),))


def names_where(count: int, rows: Integers, marks: Mask, names: tuple[str, ...]) -> Coded:
    """A column of `count` lists. Those of the given `rows` hold the names that `marks` picks, and the rest none."""
    if not np.count_nonzero(marks):  # It is quicker than `any` for a few rows.
        return no_names(count)
    # Seen as one bytes object, a row's marks can be a dictionary's key.
    row_as_bytes = f"V{len(names)}"
    patterns = np.ascontiguousarray(marks).view(row_as_bytes)[:, 0].tolist()
    code_of_pattern = {pattern: code for code, pattern in enumerate(dict.fromkeys(patterns), 1)}
    codes = np.zeros(count, np.int64)
    codes[rows] = np.fromiter(map(code_of_pattern.__getitem__, patterns), np.int64, len(patterns))
    lists = [tuple(compress(names, pattern)) for pattern in code_of_pattern]
    return Coded(codes, ((), *lists))


def flatten(answer: Answer) -> FlatAnswer:
    """The answer as a table's columns, with lists joined by spaces."""
    flat: FlatAnswer = {}
    for name, column in answer.items():
        if isinstance(column, Explanation):
            if column.of_class is not None:
                flat[f"{name}_class"] = column.of_class
            flat[f"{name}_base"] = column.base
            flat.update(column.contributions.columns())
        elif isinstance(column, Keyed):
            flat.update(column.columns())
        elif isinstance(column, Coded) and column.holds_lists:
            flat[name] = Coded(column.codes, tuple(map(" ".join, column.values)))
        else:
            flat[name] = column
    return flat
