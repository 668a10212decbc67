"""Gives a worksheet's columns back the types that they had before they were read as text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime

import polars as pl

from rowcast.models.columns.spellings import UNCALCULATED

_LARGEST_WHOLE = 2**53

# For a column whose cells have no other types than these, what reads their texts. The first that fits is taken.
_READERS: list[tuple[set[type], Callable[[str], object]]] = [
    ({int}, int),
    ({int, float}, float),
    ({bool}, "True".__eq__),
    ({date}, date.fromisoformat),
    ({date, datetime}, datetime.fromisoformat),
]


def with_cell_types(
    rows: Iterable[Sequence[object]], columns: Mapping[str, pl.Series], positions: Mapping[str, int]
) -> dict[str, pl.Series]:
    """`rows` are the sheet's own below the header. A column that has any text, or a mix of types, stays text."""
    types: dict[int, set[type]] = {position: set() for position in positions.values()}
    for row in rows:
        for position, found in types.items():
            if row[position] != "":
                found.add(_type_of(row[position]))
    return {name: _typed(texts, types[positions[name]]) for name, texts in columns.items()}


def _type_of(cell: object) -> type:
    """A workbook keeps even whole numbers as floats."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) <= _LARGEST_WHOLE
    return int if is_whole else type(cell)


def _typed(texts: pl.Series, found: set[type]) -> pl.Series:
    read = next((read for types, read in _READERS if found <= types), None)
    if read is None or not found:
        return texts
    try:
        return pl.Series([None if text in ("", UNCALCULATED) else read(text) for text in texts.to_list()])
    except ValueError:
        return texts  # A merged cell has brought its text down from above the table.
