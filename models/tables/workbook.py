"""Reads the sheet of a workbook that holds the table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import BinaryIO, NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.names import suggestion
from rowcast.models.columns.spellings import UNCALCULATED
from rowcast.models.errors import InvalidInputError
from rowcast.models.notes import Note, listed
from rowcast.models.tables.cell_types import with_cell_types
from rowcast.models.tables.header import HEADER_SEARCH_LINES, HeaderScore, header_score, read_header
from rowcast.models.tables.reading import NO_OPTIONS, FileOptions, Reading
from rowcast.models.tables.sheet_xml import SheetFacts, scan_sheets
from rowcast.models.tables.table import Table, data_blocks, empty_table, from_rows

_STRAY_CELL = "Delete any stray cell far from the table, or save the table as CSV."


class _Candidate(NamedTuple):
    """A sheet, and the row in it that looks most like the header."""

    sheet: CalamineSheet
    row: int
    headings: frozenset[str]
    score: HeaderScore


def read_workbook(stream: BinaryIO, expected: Matcher, options: FileOptions = NO_OPTIONS) -> Iterator[Table]:
    facts = scan_sheets(stream)
    book = CalamineWorkbook.from_filelike(stream)
    names = _sheets_to_try(book, options.sheet)
    candidates = [_candidate(book, name, expected, facts[name]) for name in names]
    sheet, header_index, _, _ = _best(candidates)
    reading = Reading(options)
    if sum(candidate.sheet.height > 0 for candidate in candidates) > 1:
        reading.assumptions.append(Note(f"Read the sheet {sheet.name!r}. For another, use --sheet NAME."))

    rows = islice(_rows(sheet, facts[sheet.name]), header_index, None)
    line = header_index + 1
    header = read_header(next(rows, []), expected, f"row {line}", line)
    empty = empty_table(header, line, reading)
    reading.with_types = lambda columns, positions: with_cell_types(
        islice(sheet.iter_rows(preserve_errors=True), line, None), columns, positions
    )
    # Cells cannot slip sideways in a sheet, so those beyond the last heading are mere remarks.
    below = (row[: len(header)] for row in rows)
    yield from data_blocks(from_rows(empty, enumerate(below, line + 1)), empty)


def _sheets_to_try(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    if wanted is None:
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if not visible:
            raise InvalidInputError("Every sheet of the workbook is hidden. Name the one to read with --sheet.")
        return visible
    names = book.sheet_names
    # A workbook cannot have two sheets whose names differ by case alone.
    alike = [name for name in names if name.strip().lower() == wanted.strip().lower()]
    if not alike:
        known = listed([repr(name) for name in names], most=20)
        raise InvalidInputError(f"There is no sheet {wanted!r}.{suggestion(wanted, names)} The sheets are: {known}.")
    return [wanted] if wanted in alike else alike[:1]


def _best(candidates: list[_Candidate]) -> _Candidate:
    """Among the sheets that have the most expected names, the data is the one that is clearly the longest."""
    most_names = max(candidate.score.expected_names for candidate in candidates)
    if not most_names:
        return max(candidates, key=lambda candidate: candidate.score)
    matching = [candidate for candidate in candidates if candidate.score.expected_names == most_names]
    best = max(matching, key=lambda candidate: candidate.sheet.height)
    for other in matching:
        # With the same headings, a short sheet is no summary but more of the data.
        is_rival = other.headings == best.headings or 2 * other.sheet.height > best.sheet.height
        if other is not best and is_rival:
            raise InvalidInputError(
                f"The sheets {best.sheet.name!r} and {other.sheet.name!r} both hold such a table. "
                "Name one with --sheet, or put all rows on one sheet."
            )
    return best


def _candidate(book: CalamineWorkbook, name: str, expected: Matcher, facts: SheetFacts) -> _Candidate:
    if facts.vast_corner:
        raise InvalidInputError(
            f"The sheet {name!r} cannot be read: it is nearly empty, yet reaches as far as {facts.vast_corner}. "
            f"{_STRAY_CELL} If the table is on another sheet, name that with --sheet."
        )
    try:
        sheet = _load(book, name)
    except CalamineError as error:
        raise InvalidInputError(f"The sheet {name!r} cannot be read ({error}). {_STRAY_CELL}") from None
    rows = list(islice(_rows(sheet, facts), HEADER_SEARCH_LINES))
    if not rows:
        return _Candidate(sheet, 0, frozenset(), HeaderScore())
    scores = [header_score(row, expected) for row in rows]
    index = scores.index(max(scores))
    return _Candidate(sheet, index, frozenset(filter(None, rows[index])), scores[index])


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    with suppress(MergedCellsNotSupported):
        return book.get_sheet_by_name(name, load_merged_cells=True)
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _rows(sheet: CalamineSheet, facts: SheetFacts) -> Iterator[list[str]]:
    """Rows of text from the sheet's first, in which a merged cell's value covers all its rows."""
    # calamine gives the empty rows above the table, but not the empty columns to its left.
    _, first_column = sheet.start or (0, 0)
    merges_by_row = defaultdict(list)
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            merges_by_row[top].append((left - first_column, bottom))

    covering: dict[int, tuple[str, int]] = {}  # By column, a merged value and its last row.
    # Unless errors are preserved, #DIV/0! passes as a blank, and is imputed.
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for index, cells in enumerate(rows):
        row = _texts(cells)
        for column in facts.uncalculated.get(index, ()):
            if 0 <= column - first_column < len(row):
                row[column - first_column] = UNCALCULATED
        if covering and any(row):
            covering = {column: (text, bottom) for column, (text, bottom) in covering.items() if bottom >= index}
            for column, (text, _) in covering.items():
                row[column] = text
        for column, bottom in merges_by_row.get(index, ()):
            if 0 <= column < len(row):
                covering[column] = (row[column], bottom)
        yield row


def _texts(row: Sequence[object]) -> list[str]:
    """Cells as a CSV file would hold them. A workbook keeps even whole numbers as floats."""
    return [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
