"""A stretch of a table as it was read, before its cells mean anything."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from rowcast.models.arrays import Integers, Mask
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError, Problem
from rowcast.models.tables.header import find_columns, read_header

BLOCK_CELLS = 500_000
CODED_TYPES = frozenset({pl.Categorical, pl.Enum})  # Looking a class up is far quicker than comparing dtypes.


@dataclass(frozen=True)
class Table:
    """Some or all of a table's rows.

    Attributes:
        header: A heading for each column.
        columns: The cells. They are text, unless the source has types of its own.
        lines: Where each row is in its source, from 1.
        unit: What `lines` counts: "line" or "row".
        separator: What parted the fields, if the source is text.
        ragged: For the index of each row that has the wrong length, what is wrong with it.
        done: The share of the source that has been read once these rows have.
    """

    header: list[str]
    columns: list[pl.Series]
    lines: Integers
    unit: str = "row"
    separator: str = ""
    ragged: dict[int, str] = field(default_factory=dict)
    done: float = 1.0

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def find(self, matcher: Matcher) -> list[pl.Series]:
        """The cells of each of the matcher's columns. It is an error if any is missing or ambiguous."""
        return [self.columns[position] for position in find_columns(self.header, matcher)]

    def where(self, chosen: Mask) -> "Table":
        """The chosen rows, none of which may be ragged."""
        mask = pl.Series(chosen)
        columns = [cells.filter(mask) for cells in self.columns]
        return replace(self, columns=columns, lines=self.lines[chosen], ragged={})

    def with_nan_as_blank(self) -> "Table":
        """numpy and pandas mark a missing number with NaN, which polars keeps apart from null."""
        columns = [cells.fill_nan(None) if _may_hold_nan(cells) else cells for cells in self.columns]
        return replace(self, columns=columns)


def _may_hold_nan(cells: pl.Series) -> bool:
    """A sum tells this in a small part of the time that filling takes."""
    return cells.dtype.is_float() and math.isnan(cells.sum())


def concatenate(tables: Iterable[Table]) -> Table:
    """The whole table, for work that needs every row at once. A ragged row is an error."""
    blocks = []
    for table in tables:
        if table.ragged:
            raise InvalidInputError(Problem(why, place=table.place(row)) for row, why in table.ragged.items())
        blocks.append(table)
    pieces_by_column = zip(*(block.columns for block in blocks), strict=True)
    columns = [pl.concat(pieces) for pieces in pieces_by_column]
    lines = np.concatenate([block.lines for block in blocks])
    return replace(blocks[0], columns=columns, lines=lines)


def from_frame(frame: pl.DataFrame, expected: Matcher, start: int = 0) -> Table:
    """`start` is the number of rows that came before the frame's."""
    header = read_header(frame.columns, expected, "header")
    lines = np.arange(start + 1, start + 1 + frame.height)
    return Table(header, frame.get_columns()[: len(header)], lines)


def from_rows(empty: Table, rows: Iterable[tuple[int, list[str]]]) -> Iterator[Table]:
    """Blocks shaped like `empty` from numbered rows of text. Empty rows are skipped, and ragged ones noted."""
    width = len(empty.header)
    block: list[list[str]] = []
    lines: list[int] = []
    ragged: dict[int, str] = {}

    def table() -> Table:
        columns = [pl.Series(cells, dtype=pl.String) for cells in zip(*block, strict=True)]
        return replace(empty, columns=columns, lines=np.array(lines), ragged=ragged)

    for line, cells in rows:
        if not "".join(cells).strip():
            continue
        if len(cells) != width:
            cells, fault = _fitted(cells, width, empty.separator)
            if fault:
                ragged[len(block)] = fault
        block.append(cells)
        lines.append(line)
        if len(block) * width >= BLOCK_CELLS:
            yield table()
            block = []
            lines = []
            ragged = {}
    if block:
        yield table()


def _fitted(cells: list[str], width: int, separator: str) -> tuple[list[str], str | None]:
    """The row at the header's width with none of its text lost, and what is wrong with it, if anything is."""
    fields = "1 field" if len(cells) == 1 else f"{len(cells)} fields"
    mismatch = f"The row has {fields}, but the header has {width}."
    if len(cells) < width:
        padding = [""] * (width - len(cells))
        return cells + padding, f"{mismatch} Complete the row or remove it."
    if "".join(cells[width:]).strip():
        last = separator.join(cells[width - 1 :])
        return [*cells[: width - 1], last], f"{mismatch} Quote values that hold the separator."
    return cells[:width], None


def empty_table(header: list[str], unit: str, separator: str = "") -> Table:
    columns = [pl.Series(dtype=pl.String)] * len(header)
    return Table(header, columns, np.zeros(0, np.int64), unit, separator)


def or_empty(tables: Iterator[Table], empty: Table) -> Iterator[Table]:
    """At least one block, so that a table without rows still shows its header."""
    yield next(tables, empty)
    yield from tables
