"""Answers as frames, beside the input columns that a caller keeps."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import polars as pl

from rowcast.models.answer import Coded, FlatAnswer
from rowcast.models.arrays import Floats
from rowcast.models.columns.names import beside
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.table import Table


def to_frame(answer: FlatAnswer) -> pl.DataFrame:
    return pl.DataFrame([_as_series(name, column) for name, column in answer.items()])


def with_kept(answers: pl.DataFrame, kept: Mapping[str, pl.Series]) -> pl.DataFrame:
    """The kept columns, and then the answers."""
    if not kept:
        return answers
    inputs = [cells.alias(name) for name, cells in beside(kept.items(), answers.columns).items()]
    return pl.DataFrame([*inputs, *answers.get_columns()])


def kept_columns(table: Table, positions: Mapping[str, int]) -> dict[str, pl.Series]:
    """The input columns to carry into the answer, under the names that the caller gave."""
    return {name: _kept(name, table.columns[position]) for name, position in positions.items()}


def is_writable(cells: pl.Series) -> bool:
    """Whether every format can hold this column."""
    return not cells.dtype.is_nested() and cells.dtype not in (pl.Binary, pl.Object, pl.Duration)


def _kept(name: str, cells: pl.Series) -> pl.Series:
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells
    if is_writable(cells):
        with suppress(Exception, pl.exceptions.PanicException):
            if not cells.dtype.is_temporal():
                return cells.cast(pl.String)
            # Making Python dates of the two ends fails now for a date outside the calendar, as writing it would.
            cells.min()
            cells.max()
            return cells
    raise InvalidInputError(f"The column {name[:80]!r} cannot be kept: it must hold text, numbers or real dates.")


def _as_series(name: str, column: Floats | Coded) -> pl.Series:
    if isinstance(column, Coded):
        texts = pl.Series(name, column.values, pl.String)
        if len(texts) == 1:
            return texts.new_from_index(0, len(column.codes))
        return texts[pl.Series(column.codes.astype(np.uint32))]
    return pl.Series(name, column)
