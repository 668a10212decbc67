"""Makes one table of several that may each be written in their own way."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.cells import as_texts
from rowcast.models.tables.header import find_columns, find_named
from rowcast.models.tables.labelled import has_column
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.table import Table, concatenate
from rowcast.training.recipe import Recipe
from rowcast.training.spellings import marks_of


def written_like_the_first(tables: Sequence[Table]) -> Table:
    """The first table, and under it those with the same headings, types and separator."""

    def form(table: Table) -> object:
        return table.separator, table.header, [cells.dtype for cells in table.columns]

    return concatenate([table for table in tables if form(table) == form(tables[0])])


def with_marks(columns: Sequence[Column], table: Table) -> list[Column]:
    """The columns, with the decimal and thousands marks that they have in this table."""
    marks, _ = marks_of(columns, table)
    return [column.model_copy(update=marks.get(column.name)) for column in columns]


def in_common_form(recipe: Recipe, table: Table, first: Table) -> Table:
    """The columns that the recipe uses, under the first table's headings, as plain numbers, dates and texts."""
    declared = [*recipe.features, *(column for column in recipe.target.columns if has_column(first, column))]
    columns = [column.as_optional() for column in with_marks(declared, table)]
    headings = [first.header[position] for position in find_columns(first.header, Matcher(columns))]
    cells = list(table.find(Matcher(columns)))

    parsed = [index for index, column in enumerate(columns) if _is_parsed(column)]
    if parsed:
        own = [columns[index] for index in parsed]
        decoded = MatrixReader(Matcher(own), Checks(own)).read(table)
        if not decoded.good.all():
            raise InvalidInputError(decoded.problems)
        for index, entries in zip(parsed, decoded.x.T, strict=True):
            cells[index] = pl.Series(entries).fill_nan(None)
    cells = [_typed(column, own_cells) for column, own_cells in zip(columns, cells, strict=True)]

    for option, heading in (("--time", recipe.time), ("--group", recipe.group)):
        if heading and not Matcher([Column(name=heading)]).claims(headings):
            if not has_column(table, Column(name=heading)):
                raise InvalidInputError(
                    f"It lacks {heading!r}, which rows are scored by. Add it, or use {option} none."
                )
            headings.append(heading)
            cells.append(as_texts(table.columns[find_named(table.header, heading, option)]))
    return Table(headings, cells, np.arange(1, len(table) + 1))


def _is_parsed(column: Column) -> bool:
    """A percentage stays text, since a bare 1.5 would not be taken for 150%."""
    return column.type.is_moment or (column.type.is_measure and not column.percent)


def _typed(column: Column, cells: pl.Series) -> pl.Series:
    if not _is_parsed(column):
        return as_texts(cells)
    if column.type.is_moment:
        return (cells * 1000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
    return cells
