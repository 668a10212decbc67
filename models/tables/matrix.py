"""Turns a table's columns into a checked matrix, and says where a file is wrong."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from rowcast.models.columns.checks import Checks, all_pass
from rowcast.models.columns.column import BLANK, BLANK_WORDS, FEW_ROWS, INVALID, Column, Floats, Mask, Target
from rowcast.models.columns.names import Matcher
from rowcast.models.errors import Problem
from rowcast.models.tables.numerals import decimal_mark, is_ambiguous, plain
from rowcast.models.tables.table import CODED_TYPES, Table

_NUMPY_TYPES = frozenset({pl.Float64, pl.Float32, pl.Int64})
_AMBIGUOUS = (
    "Ambiguous: the mark in this number could separate thousands or decimals. "
    "Save the file without thousands separators, or with commas between fields and points in numbers."
)


@dataclass(frozen=True)
class Decoded:
    x: Floats
    good: Mask  # Per row.
    problems: Iterator[Problem]  # In the file's order, made only as they are asked for.


class MatrixReader:
    """Reads the blocks of one file, remembering the decimal mark that they show."""

    def __init__(self, matcher: Matcher, checks: Checks) -> None:
        self._matcher, self._checks = matcher, checks
        self._mark: str | None = None

    def read(self, table: Table) -> Decoded:
        x = self.unchecked(table)
        allowed = self._checks.allowed(x)
        good = np.asarray(allowed.all(axis=1))
        ragged = list(table.ragged)
        good[ragged], allowed[ragged] = False, True
        return Decoded(x, good, self._problems(table, x, allowed))

    def unchecked(self, table: Table) -> Floats:
        columns = self._checks.columns
        cells = [_as_text(series) for series in table.find(self._matcher)]
        x = np.empty((len(table), len(columns)), order="F")
        for index, column in enumerate(columns):
            x[:, index] = _cast(cells[index], column, self._mark == ",")

        # Files with semicolons come from places where 1.234 may be a thousand.
        doubtful = table.separator == ";"
        if doubtful or np.isnan(x.min(initial=0)):
            self._read_the_rest(x, cells, doubtful)
        return x

    def _read_the_rest(self, x: Floats, cells: list[pl.Series], doubtful: bool) -> None:
        """Fills in what `_cast` left: blanks, words, and numbers that depend on the decimal mark."""
        columns = self._checks.columns
        numeric = [i for i, c in enumerate(columns) if c.kind == "number" and cells[i].dtype == pl.String]
        if self._mark is None and numeric and (doubtful or np.isnan(x[:, numeric]).any()):
            self._mark = decimal_mark([cells[index] for index in numeric])
            if self._mark == "," or (self._mark is None and doubtful):
                for index in numeric:
                    x[:, index] = _cast(cells[index], columns[index], self._mark == ",", points=False)
        mark = self._mark or (None if doubtful else ".")
        unread = np.isnan(x)
        for index in np.flatnonzero(unread.any(axis=0)).tolist():
            rows = unread[:, index]
            x[rows, index] = _encode_each(cells[index].filter(pl.Series(rows)), columns[index], mark)

    def _problems(self, table: Table, x: Floats, allowed: Mask) -> Iterator[Problem]:
        def in_cells() -> Iterator[Problem]:
            if all_pass(allowed):
                return
            cells = table.find(self._matcher)
            for row, index, problem in self._checks.problems(x, allowed):
                cell = cells[index][row]
                text = "" if cell is None else str(cell)
                ambiguous = x[row, index] == INVALID and is_ambiguous(text)
                message = _AMBIGUOUS if ambiguous else problem.message
                yield replace(problem, message=message, place=table.place(row), cell=text)

        ragged = (Problem(why, row=row, place=table.place(row)) for row, why in table.ragged.items())
        return heapq.merge(ragged, in_cells(), key=lambda problem: problem.row or 0)


def _as_text(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String) if type(cells.dtype) in CODED_TYPES else cells


def _cast(cells: pl.Series, column: Column, comma: bool, points: bool = True) -> Floats | float:
    """The cells that are plainly written, read at polars' speed. The rest are NaN, for `_encode_each`."""
    kind = type(cells.dtype)
    if kind in _NUMPY_TYPES and column.kind != "category":
        return cells.to_numpy()
    if kind is pl.String and column.kind == "category" and len(cells) > FEW_ROWS:
        cells = cells.replace_strict(column.codes, default=None, return_dtype=pl.Float64)
    elif kind is pl.String and column.kind == "number":
        if comma or not points:
            cells = cells.str.replace(".", "?", literal=True)
        if comma:
            cells = cells.str.replace(",", ".", literal=True)
        numbers = cells.cast(pl.Float64, strict=False)
        cells = cells.str.strip_chars() if numbers.null_count() > FEW_ROWS else numbers
    elif column.kind == "category" or not cells.dtype.is_numeric():
        return np.nan
    return cells.cast(pl.Float64, strict=False).to_numpy()


def _encode_each(cells: pl.Series, column: Column, mark: str | None) -> list[float] | float:
    if not (cells.dtype in (pl.String, pl.Boolean, pl.Null) or cells.dtype.is_numeric()):
        return INVALID

    # NaN is how numpy and R write a missing value. A known answer, unlike a feature, cannot be a new word.
    blanks = {"nan", *BLANK_WORDS} if isinstance(column, Target) else {"nan"}

    @cache
    def encode(cell: object) -> float:
        if isinstance(cell, str) and cell.strip().lower() in blanks and cell.strip() not in column.codes:
            return BLANK
        return column.encode(plain(cell, mark) if isinstance(cell, str) and column.kind == "number" else cell)

    return list(map(encode, cells.to_list()))
