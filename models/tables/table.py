"""A stretch of a table as it was read, before its cells mean anything."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from rowcast.models.arrays import Integers, Mask
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.spellings import NUMBER
from rowcast.models.errors import Problem
from rowcast.models.tables.cells import unnamed
from rowcast.models.tables.header import find_columns, read_header
from rowcast.models.tables.reading import Reading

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
        header_line: Where the header is, if the source is text or a worksheet.
        reading: What has been assumed and skipped in the source so far.
        done: The share of the source that has been read once these rows have.
    """

    header: list[str]
    columns: list[pl.Series]
    lines: Integers
    unit: str = "row"
    separator: str = ""
    ragged: dict[int, str] = field(default_factory=dict)
    header_line: int | None = None
    reading: Reading = field(default_factory=Reading)
    done: float = 1.0

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def placed(self, problem: Problem, row: int) -> Problem:
        """The problem, as one of this row."""
        line = None if self.header_line is None else int(self.lines[row])
        return replace(problem, row=row, place=self.place(row), line=line)

    def find(self, matcher: Matcher) -> list[pl.Series]:
        """The cells of each of the matcher's columns. It is an error if any is missing or ambiguous."""
        return [self.columns[position] for position in find_columns(self.header, matcher, self.header_line)]

    def where(self, chosen: Mask) -> Table:
        """The chosen rows."""
        mask = pl.Series(chosen)
        columns = [cells.filter(mask) for cells in self.columns]
        new_index = np.cumsum(chosen) - 1
        ragged = {int(new_index[row]): why for row, why in self.ragged.items() if chosen[row]}
        return replace(self, columns=columns, lines=self.lines[chosen], ragged=ragged)

    def without_repeated_headers(self) -> Table:
        """Two exports that are pasted together have the header a second time. `reading` counts such rows."""
        named = [(heading, cells) for heading, cells in zip(self.header, self.columns, strict=True) if heading]
        if any(cells.dtype != pl.String for _, cells in named) or all(NUMBER.fullmatch(name) for name, _ in named):
            return self
        # One quick comparison rules out nearly every block.
        last_heading, last_cells = named[-1]
        rows = last_cells.str.starts_with(last_heading).arg_true()
        for heading, cells in named:
            if rows.is_empty():
                return self
            texts = cells.gather(rows).str.strip_chars().str.strip_chars('\ufeff"')
            rows = rows.filter(texts.str.to_lowercase() == heading.lower())
        self.reading.repeated_headers += len(rows)
        is_data = np.ones(len(self), np.bool_)
        is_data[rows.to_numpy()] = False
        return self.where(is_data)


def holds_values(cells: pl.Series) -> bool:
    """Whether the cells are numbers, texts or truths, and not dates or lists."""
    return cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Null)


def concatenate(blocks: Sequence[Table]) -> Table:
    """The whole table, for work that needs every row at once."""
    pieces_by_column = zip(*(block.columns for block in blocks), strict=True)
    columns = [pl.concat(pieces) for pieces in pieces_by_column]
    lines = np.concatenate([block.lines for block in blocks])
    ragged: dict[int, str] = {}
    start = 0
    for block in blocks:
        ragged |= {start + row: why for row, why in block.ragged.items()}
        start += len(block)
    return replace(blocks[0], columns=columns, lines=lines, ragged=ragged)


def from_frame(frame: pl.DataFrame, expected: Matcher, start: int = 0, names: Sequence[str] = ()) -> Table:
    """`start` is the number of rows that came before the frame's. `names` may repeat, which polars' own cannot."""
    header = read_header(names or frame.columns, expected, "header")
    lines = np.arange(start + 1, start + 1 + frame.height)
    return Table(header, list(map(unnamed, frame.get_columns()[: len(header)])), lines)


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
            empty.reading.pass_empty_rows(1)
            continue
        empty.reading.pass_data()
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


def empty_table(header: list[str], header_line: int, reading: Reading, separator: str = "") -> Table:
    """The shape of a text's blocks, or without a separator those of a worksheet."""
    unit = "line" if separator else "row"
    columns = [pl.Series(dtype=pl.String)] * len(header)
    return Table(header, columns, np.zeros(0, np.int64), unit, separator, header_line=header_line, reading=reading)


def data_blocks(tables: Iterator[Table], empty: Table) -> Iterator[Table]:
    """The blocks without their repeated headers. There is always one, so that a table without rows has a header."""
    yield next(tables, empty).without_repeated_headers()
    yield from map(Table.without_repeated_headers, tables)
