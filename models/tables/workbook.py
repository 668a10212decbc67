"""Reads the sheet of a workbook that holds the table."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import BinaryIO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from rowcast.models.columns.names import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.table import (
    HEADER_SEARCH_LINES,
    Table,
    empty_table,
    from_rows,
    header_score,
    or_empty,
    read_header,
)


def read_workbook(stream: BinaryIO, expected: Matcher) -> Iterator[Table]:
    sheet, index = _find_header(CalamineWorkbook.from_filelike(stream), expected)
    rows = islice(_rows(sheet), index, None)
    empty = empty_table(read_header(_texts(next(rows, [])), expected, f"row {index + 1}"), "row")
    # Cells cannot slip sideways in a sheet, so those beyond the last heading are mere remarks.
    below = (_texts(row[: len(empty.header)]) for row in rows)
    yield from or_empty(from_rows(empty, enumerate(below, index + 2)), empty)


def _find_header(book: CalamineWorkbook, expected: Matcher) -> tuple[CalamineSheet, int]:
    """The visible sheet, and the row in it, that best match the expected names."""
    best, found, rival = (-1, 0, 0), None, None
    for name in (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible):
        sheet = _load(book, name)
        scores = [header_score(_texts(row), expected) for row in islice(_rows(sheet), HEADER_SEARCH_LINES)]
        score = max(scores, default=(0, 0, 0))
        if score > best:
            best, found, rival = score, (sheet, scores.index(score) if scores else 0), None
        elif score == best and score[0]:
            rival = name
    if found is None:
        raise InvalidInputError("Every sheet of the workbook is hidden. Show the one that holds the table.")
    if rival:
        raise InvalidInputError(
            f"The sheets {found[0].name!r} and {rival!r} both hold such a table. Put all rows on one sheet, "
            "or hide those that are not to be read."
        )
    return found


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=False)
    except CalamineError as error:
        raise InvalidInputError(
            f"The sheet {name!r} cannot be read ({error}). Delete any stray cell far from the table, "
            "or save the table as CSV."
        ) from None


def _rows(sheet: CalamineSheet) -> Iterator[Sequence[object]]:
    return sheet.iter_rows(preserve_errors=True)  # Or #DIV/0! would pass as a blank, and be imputed.


def _texts(row: Sequence[object]) -> list[str]:
    """Cells as a CSV file would hold them; a workbook keeps even whole numbers as floats."""
    return [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
