"""A stretch of a table as it was read, and how its header is found."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from rowcast.models.columns.column import NUMBER, Column, Integers
from rowcast.models.columns.names import Matcher, suggestion
from rowcast.models.errors import InvalidInputError, Problem

HEADER_SEARCH_LINES = 50
MAX_COLUMNS = 5_000
BLOCK_CELLS = 500_000
CODED_TYPES = frozenset({pl.Categorical, pl.Enum})  # Looking a class up is far quicker than comparing dtypes.


@dataclass(frozen=True)
class Table:
    header: list[str]
    columns: list[pl.Series]
    lines: Integers  # Where each row is in the file, from 1.
    unit: str = "row"
    separator: str = ""
    ragged: dict[int, str] = field(default_factory=dict)  # What is wrong with rows of the wrong length.
    done: float = 1.0  # The share of the file that has been read.

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def find(self, matcher: Matcher) -> list[pl.Series]:
        positions, problems = matcher.match(self.header)
        if problems:
            raise InvalidInputError(replace(problem, place="header") for problem in problems)
        return [self.columns[position] for position in positions]

    def position(self, heading: str, option: str) -> int:
        """Where the column is that a user named with this command-line option."""
        found = Matcher([Column(name=heading.strip())]).claims(self.header).get(0, [])
        if len(found) != 1:
            fault = "matches several columns; write it exactly" if found else "is not a column"
            raise InvalidInputError(
                f"{option} {heading!r} {fault}.{'' if found else suggestion(heading, self.header)} "
                f"The columns are: {', '.join(repr(name[:40]) for name in self.header[:50])}."
            )
        return found[0]


def concatenate(tables: Iterable[Table]) -> Table:
    """The whole table, for work that needs every row at once and can excuse none."""
    blocks = []
    for table in tables:
        if table.ragged:
            raise InvalidInputError(Problem(why, place=table.place(row)) for row, why in table.ragged.items())
        blocks.append(table)
    columns = [pl.concat(pieces) for pieces in zip(*(block.columns for block in blocks), strict=True)]
    return replace(blocks[0], columns=columns, lines=np.concatenate([block.lines for block in blocks]))


def header_score(cells: Sequence[str], expected: Matcher) -> tuple[int, int, int]:
    """How much a row looks like the header: the expected names in it, then its words, then its filled cells."""
    filled = [text for cell in cells[:MAX_COLUMNS] if (text := cell.strip())]
    return len(expected.claims(filled)), sum(not _is_number(text) for text in filled), len(filled)


def _is_number(text: str) -> bool:
    return NUMBER.fullmatch(text.replace(",", ".")) is not None


def read_header(cells: Sequence[str], expected: Matcher, place: str) -> list[str]:
    """The headings, less those of a trailing separator."""
    header = [cell.strip() for cell in cells]
    while header and not header[-1]:
        header.pop()
    if not header:
        raise InvalidInputError("The table is empty: it needs a header row that names the columns.")
    if len(header) > MAX_COLUMNS:
        raise InvalidInputError([Problem(f"A table may have at most {MAX_COLUMNS:,} columns.", place=place)])
    if any(map(_is_number, header)) and not expected.claims(header):
        names = ", ".join(column.name for column in expected.columns)
        message = f"There is no header row that names {names}. Add one, or check its spelling."
        raise InvalidInputError([Problem(message, place=place)])
    for name, uses in Counter(header).items():
        if name and uses > 1:
            where = " and ".join(str(i + 1) for i, heading in enumerate(header) if heading == name)
            message = f"Columns {where} have the same name, {name[:80]!r}; rename or remove a duplicate."
            raise InvalidInputError([Problem(message, place=place)])
    return header


def from_frame(frame: pl.DataFrame, expected: Matcher, start: int = 0) -> Table:
    header = read_header(frame.columns, expected, "header")
    return Table(header, frame.get_columns()[: len(header)], np.arange(start + 1, start + 1 + frame.height))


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
            surplus = "".join(cells[width:]).strip()
            if surplus or len(cells) < width:
                hint = "Quote values that hold the separator" if surplus else "Complete the row or remove it"
                fields = f"{len(cells)} field{'s' * (len(cells) > 1)}"
                ragged[len(block)] = f"The row has {fields}, but the header has {width}. {hint}."
            if surplus:
                cells[width - 1 :] = [empty.separator.join(cells[width - 1 :])]
            cells = cells[:width] + [""] * (width - len(cells))
        block.append(cells)
        lines.append(line)
        if len(block) * width >= BLOCK_CELLS:
            yield table()
            block, lines, ragged = [], [], {}
    if block:
        yield table()


def empty_table(header: list[str], unit: str, separator: str = "") -> Table:
    return Table(header, [pl.Series(dtype=pl.String)] * len(header), np.zeros(0, np.int64), unit, separator)


def or_empty(tables: Iterator[Table], empty: Table) -> Iterator[Table]:
    """At least one block, so that a table without rows still shows its header."""
    yield next(tables, empty)
    yield from tables
