"""Turns a table's columns into a checked matrix, and says where a file is wrong."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from rowcast.models.arrays import BLANK, FEW_ROWS, MAX_MAGNITUDE, UNSEEN, Floats, Mask, Texts
from rowcast.models.columns import faults
from rowcast.models.columns.base import ColumnType
from rowcast.models.columns.checks import Checks, all_pass
from rowcast.models.columns.column import with_words
from rowcast.models.columns.dates import DAY, FIRST, LAST
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.number import Number
from rowcast.models.columns.numerals import Marks
from rowcast.models.errors import Problem
from rowcast.models.tables.marks import MarkFinder
from rowcast.models.tables.table import CODED_TYPES, Table, holds_values

_NUMPY_TYPES = frozenset({pl.Float64, pl.Float32, pl.Int64})


@dataclass(frozen=True)
class Decoded:
    x: Floats
    texts: Texts | None
    good: Mask  # For each row, whether it can be predicted.
    problems: Iterator[Problem]  # They come in the file's order, and are made only as they are asked for.


class MatrixReader:
    """Reads the blocks of one table, remembering the decimal marks that they show.

    What a cell means is up to its column's type, on every road. Only plainly written numbers are left to polars,
    which reads them many times faster.
    """

    def __init__(self, matcher: Matcher, checks: Checks) -> None:
        self._types = [column.type for column in checks.columns]
        self._with_words = with_words(checks.columns)
        self._matcher = matcher
        self._checks = checks
        self._finder = MarkFinder()

    def read(self, table: Table) -> Decoded:
        x = self.unchecked(table)
        allowed = self._checks.allowed(x)
        good = np.asarray(allowed.all(axis=1))
        # A ragged row is bad for its length alone: its cells may have slipped into other columns.
        ragged = list(table.ragged)
        good[ragged] = False
        allowed[ragged] = True
        return Decoded(x, self.texts(table, x), good, self._problems(table, x, allowed))

    def unchecked(self, table: Table) -> Floats:
        x = np.empty((len(table), len(self._types)), order="F")
        numerals: dict[int, tuple[Number, pl.Series]] = {}
        for index, (column_type, cells) in enumerate(zip(self._types, table.find(self._matcher), strict=True)):
            if type(cells.dtype) in CODED_TYPES:
                cells = cells.cast(pl.String)
            if isinstance(column_type, Number) and type(cells.dtype) is pl.String:
                numerals[index] = (column_type, cells)
            else:
                x[:, index] = _entries(cells, column_type)
        if numerals:
            self._read_numerals(x, numerals, table)
        return x

    def texts(self, table: Table, x: Floats) -> Texts | None:
        """The cells whose words are needed: those of texts, and of unseen categories."""
        if not self._with_words:
            return None
        texts = np.full((len(x), len(self._with_words)), None)
        columns = table.find(self._matcher)
        for position, index in enumerate(self._with_words):
            entries = x[:, index]
            rows = np.flatnonzero(entries == UNSEEN if self._types[index].is_coded else entries <= MAX_MAGNITUDE)
            if len(rows):
                texts[rows, position] = columns[index].gather(rows).to_list()
        return texts

    def _read_numerals(self, x: Floats, texts: dict[int, tuple[Number, pl.Series]], table: Table) -> None:
        plain = {index: _plain_numbers(cells) for index, (_, cells) in texts.items()}
        # Looking for the marks takes time, and most files give no reason to.
        is_doubtful = table.separator not in (",", "") or any(
            number.marks.thousands == "." or _has_comma(cells, plain[index]) for index, (number, cells) in texts.items()
        )
        if is_doubtful:
            self._finder.look_at({index: cells for index, (_, cells) in texts.items()})

        for index, (number, cells) in texts.items():
            marks = self._finder.marks(index, number, table)
            numbers = plain[index] if marks.decimal == "." else _plain_numbers(_with_point(cells, marks))
            x[:, index] = number.parse_numbers(numbers.to_numpy())
            if numbers.has_nulls():
                dressed = numbers.is_null()
                x[dressed.to_numpy(), index] = parse_distinct(cells.filter(dressed), partial(number.read, marks=marks))

    def _problems(self, table: Table, x: Floats, allowed: Mask) -> Iterator[Problem]:
        in_rows = (table.placed(Problem(why), row) for row, why in table.ragged.items())
        in_cells = self._cell_problems(table, x, allowed)
        return heapq.merge(in_rows, in_cells, key=lambda problem: problem.row or 0)

    def _cell_problems(self, table: Table, x: Floats, allowed: Mask) -> Iterator[Problem]:
        if all_pass(allowed):
            return
        cells = table.find(self._matcher)
        for row, index, problem in self._checks.refusals(x, allowed):
            # A value of another type may be one that Python cannot hold, such as a date beyond the year 9999.
            cell = cells[index][row] if holds_values(cells[index]) else None
            yield table.placed(replace(problem, cell="" if cell is None else str(cell)), row)


def parse_distinct(texts: pl.Series, parse: Callable[[str], float]) -> Floats:
    """The entry for each text. However often one occurs, it is parsed once."""
    if len(texts) <= FEW_ROWS:
        return np.array([BLANK if text is None else parse(text) for text in texts.to_list()], np.float64)
    distinct = texts.unique().drop_nulls()
    entries = np.array([*map(parse, distinct.to_list()), BLANK])
    positions = texts.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32).fill_null(len(distinct))
    parsed: Floats = entries.take(positions.to_numpy())
    return parsed


def _entries(cells: pl.Series, column_type: ColumnType) -> Floats:
    dtype = cells.dtype
    if type(dtype) in _NUMPY_TYPES and column_type.takes_numbers_as_sent:
        return cells.to_numpy()
    # Whole numbers that name a category go as text, since a float would lose the last digits of a long one.
    if dtype.is_float() or (dtype.is_numeric() and column_type.is_measure):
        return column_type.parse_numbers(cells.cast(pl.Float64).to_numpy())
    if dtype == pl.Boolean:
        entries = np.array([column_type.parse(False), column_type.parse(True), BLANK])
        parsed: Floats = entries.take(cells.cast(pl.UInt8).fill_null(2).to_numpy())
        return parsed
    if dtype == pl.String or dtype.is_numeric():
        return parse_distinct(cells.cast(pl.String), column_type.parse_text)
    if dtype in (pl.Date, pl.Datetime, pl.Time):
        return column_type.parse_moments(_seconds(cells))
    unreadable: Floats = np.where(cells.is_null().to_numpy(), BLANK, faults.NO_VALUE)
    return unreadable


def _seconds(moments: pl.Series) -> Floats:
    """From 1970, by the wall clock. Blanks are NaN."""
    dtype = moments.dtype
    per_second = 1e9 if dtype == pl.Time else 1 / DAY
    if isinstance(dtype, pl.Datetime):
        per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[dtype.time_unit]
        if dtype.time_zone:
            # A moment far outside the calendar has no wall clock, and is refused as it is.
            is_in_calendar = (moments.to_physical() / per_second).is_between(FIRST + DAY, LAST - DAY)
            local = moments.set(~is_in_calendar.fill_null(False), None).dt.replace_time_zone(None)
            moments = local.to_physical().fill_null(moments.to_physical())
    seconds: Floats = moments.to_physical().cast(pl.Float64).to_numpy() / per_second
    return seconds.round(3)


def _plain_numbers(cells: pl.Series) -> pl.Series:
    """The numbers that are written as in JSON. The others are null."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > FEW_ROWS:
        # When many fail, the likely cause is padding.
        numbers = cells.str.strip_chars().cast(pl.Float64, strict=False)
    return numbers


def _with_point(cells: pl.Series, marks: Marks) -> pl.Series:
    """The cells with a decimal comma made a point, and with a point that may be no decimal mark spoilt for polars."""
    if "." not in marks.decimal:
        cells = cells.str.replace(".", "?", literal=True)
    if "," in marks.decimal:
        cells = cells.str.replace(",", ".", literal=True)
    return cells


def _has_comma(cells: pl.Series, plain: pl.Series) -> bool:
    return plain.has_nulls() and bool(cells.str.contains(",", literal=True).any())
