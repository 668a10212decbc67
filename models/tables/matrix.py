"""Turns a table's columns into a checked matrix, and says where a file is wrong."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from rowcast.models.arrays import BLANK, FEW_ROWS, INVALID, Floats, Mask
from rowcast.models.columns.category import Category
from rowcast.models.columns.checks import Checks, all_pass
from rowcast.models.columns.column import Column, Target
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.spellings import BLANK_WORDS
from rowcast.models.errors import Problem
from rowcast.models.tables.numerals import decimal_mark, is_ambiguous, plain
from rowcast.models.tables.table import CODED_TYPES, Table

_UNREAD = np.nan  # A cell that the first pass has left for the second.
_NUMPY_TYPES = frozenset({pl.Float64, pl.Float32, pl.Int64})
_AMBIGUOUS = (
    "Ambiguous: the mark in this number could separate thousands or decimals. "
    "Save the file without thousands separators, or with commas between fields and points in numbers."
)


@dataclass(frozen=True)
class Decoded:
    x: Floats
    good: Mask  # For each row, whether it can be predicted.
    problems: Iterator[Problem]  # They come in the file's order, and are made only as they are asked for.


class MatrixReader:
    """Reads the blocks of one table, remembering the decimal mark that they show.

    A first pass reads the plainly written cells at polars' speed. A second gives each of the others to its
    column's `type.parse`, which is what a cell means on every road.
    """

    def __init__(self, matcher: Matcher, checks: Checks) -> None:
        self._matcher = matcher
        self._checks = checks
        self._mark: str | None = None

    def read(self, table: Table) -> Decoded:
        x = self.unchecked(table)
        allowed = self._checks.allowed(x)
        good = np.asarray(allowed.all(axis=1))
        # A ragged row is bad for its length alone: its cells may have slipped into other columns.
        ragged = list(table.ragged)
        good[ragged] = False
        allowed[ragged] = True
        return Decoded(x, good, self._problems(table, x, allowed))

    def unchecked(self, table: Table) -> Floats:
        columns = self._checks.columns
        cells = [_decoded(series) for series in table.find(self._matcher)]
        x = np.empty((len(table), len(columns)), order="F")
        for index, column in enumerate(columns):
            x[:, index] = _read_plain(cells[index], column, self._mark or ".")

        # Files with semicolons come from places where 1.234 may be a thousand.
        doubtful = table.separator == ";"
        has_unread = np.isnan(x.min(initial=0))  # The minimum is NaN if any entry is, and needs no mask.
        if doubtful or has_unread:
            if self._mark is None:
                self._find_mark(x, cells, doubtful)
            self._read_the_rest(x, cells, self._mark or (None if doubtful else "."))
        return x

    def _find_mark(self, x: Floats, cells: list[pl.Series], doubtful: bool) -> None:
        """Looks for the decimal mark, and reads the numbers again if the first pass was wrong to assume a point."""
        columns = self._checks.columns
        numerals = [i for i, column in enumerate(columns) if column.type.is_quantity and cells[i].dtype == pl.String]
        if not numerals or not (doubtful or np.isnan(x[:, numerals]).any()):
            return
        self._mark = decimal_mark([cells[index] for index in numerals])
        if self._mark == "," or (self._mark is None and doubtful):
            for index in numerals:
                x[:, index] = _read_plain(cells[index], columns[index], self._mark)

    def _read_the_rest(self, x: Floats, cells: list[pl.Series], mark: str | None) -> None:
        unread = np.isnan(x)
        for index in np.flatnonzero(unread.any(axis=0)).tolist():
            rows = unread[:, index]
            rest = cells[index].filter(pl.Series(rows))
            x[rows, index] = _parse_each(rest, self._checks.columns[index], mark)

    def _problems(self, table: Table, x: Floats, allowed: Mask) -> Iterator[Problem]:
        in_rows = (Problem(why, row=row, place=table.place(row)) for row, why in table.ragged.items())
        in_cells = self._cell_problems(table, x, allowed)
        return heapq.merge(in_rows, in_cells, key=lambda problem: problem.row or 0)

    def _cell_problems(self, table: Table, x: Floats, allowed: Mask) -> Iterator[Problem]:
        if all_pass(allowed):
            return
        cells = table.find(self._matcher)
        for row, index, problem in self._checks.refusals(x, allowed):
            cell = cells[index][row]
            text = "" if cell is None else str(cell)
            ambiguous = x[row, index] == INVALID and is_ambiguous(text)
            message = _AMBIGUOUS if ambiguous else problem.message
            yield replace(problem, message=message, place=table.place(row), cell=text)


def _decoded(cells: pl.Series) -> pl.Series:
    """Dictionary-coded cells as their texts."""
    return cells.cast(pl.String) if type(cells.dtype) in CODED_TYPES else cells


def _read_plain(cells: pl.Series, column: Column, mark: str | None) -> Floats | float:
    """The entries of the cells that are plainly written. The others are _UNREAD."""
    column_type = column.type
    dtype = type(cells.dtype)
    if isinstance(column_type, Category):
        if dtype is pl.String and len(cells) > FEW_ROWS:
            return cells.replace_strict(column_type.codes, default=None, return_dtype=pl.Float64).to_numpy()
        return _UNREAD
    if dtype in _NUMPY_TYPES:
        return cells.to_numpy()
    if dtype is pl.String and column_type.is_quantity:
        return _read_numerals(cells, mark)
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64, strict=False).to_numpy()
    return _UNREAD


def _read_numerals(cells: pl.Series, mark: str | None) -> Floats:
    """Reads the numbers that have no mark, or the given decimal mark."""
    if mark != ".":
        # Spoiling a point keeps polars from taking it for the decimal mark.
        cells = cells.str.replace(".", "?", literal=True)
    if mark == ",":
        cells = cells.str.replace(",", ".", literal=True)
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > FEW_ROWS:
        # When many fail, the likely cause is padding.
        numbers = cells.str.strip_chars().cast(pl.Float64, strict=False)
    return numbers.to_numpy()


def _parse_each(cells: pl.Series, column: Column, mark: str | None) -> list[float] | float:
    if not (cells.dtype in (pl.String, pl.Boolean, pl.Null) or cells.dtype.is_numeric()):
        return INVALID

    column_type = column.type
    categories = column_type.codes if isinstance(column_type, Category) else {}
    blanks = {"nan"}  # numpy and R write a missing value so.
    if isinstance(column, Target):
        # A feature may hold a word that training never saw, but a known answer may not, so these are blanks.
        blanks |= BLANK_WORDS

    @cache
    def parse(cell: object) -> float:
        if isinstance(cell, str):
            text = cell.strip()
            if text.lower() in blanks and text not in categories:
                return BLANK
            if column_type.is_quantity:
                return column_type.parse(plain(cell, mark))
        return column_type.parse(cell)

    return list(map(parse, cells.to_list()))
