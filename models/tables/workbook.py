"""Reads the sheet of a workbook that holds the table."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import BinaryIO, NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.header import HEADER_SEARCH_LINES, HeaderScore, header_score, read_header
from rowcast.models.tables.sheet_extent import vast_sheets
from rowcast.models.tables.table import Table, empty_table, from_rows, or_empty


class _Candidate(NamedTuple):
    """A sheet, and the row in it that looks most like the header."""

    sheet: CalamineSheet
    row: int
    score: HeaderScore


def read_workbook(stream: BinaryIO, expected: Matcher) -> Iterator[Table]:
    vast = vast_sheets(stream)
    sheet, header_index, _ = _best_sheet(CalamineWorkbook.from_filelike(stream), expected, vast)
    rows = islice(_rows(sheet), header_index, None)
    header = read_header(_texts(next(rows, [])), expected, f"row {header_index + 1}")
    empty = empty_table(header, "row")
    # Cells cannot slip sideways in a sheet, so those beyond the last heading are mere remarks.
    below = (_texts(row[: len(header)]) for row in rows)
    yield from or_empty(from_rows(empty, enumerate(below, header_index + 2)), empty)


def _best_sheet(book: CalamineWorkbook, expected: Matcher, vast: dict[str, str]) -> _Candidate:
    """The visible sheet that best matches the expected names. It is an error if another matches as well."""
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    if not visible:
        raise InvalidInputError("Every sheet of the workbook is hidden. Show the one that holds the table.")
    for name in visible:
        if name in vast:
            raise InvalidInputError(
                f"The sheet {name!r} cannot be read: it is nearly empty, yet reaches as far as {vast[name]}. "
                "Delete any stray cell far from the table, or save the table as CSV."
            )
    best = _candidate(book, visible[0], expected)
    rival = None
    for name in visible[1:]:
        candidate = _candidate(book, name, expected)
        if candidate.score > best.score:
            best = candidate
            rival = None
        elif candidate.score == best.score and best.score.expected_names:
            rival = name
    if rival:
        raise InvalidInputError(
            f"The sheets {best.sheet.name!r} and {rival!r} both hold such a table. Put all rows on one sheet, "
            "or hide those that are not to be read."
        )
    return best


def _candidate(book: CalamineWorkbook, name: str, expected: Matcher) -> _Candidate:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    except CalamineError as error:
        raise InvalidInputError(
            f"The sheet {name!r} cannot be read ({error}). Delete any stray cell far from the table, "
            "or save the table as CSV."
        ) from None
    scores = [header_score(_texts(row), expected) for row in islice(_rows(sheet), HEADER_SEARCH_LINES)]
    if not scores:
        return _Candidate(sheet, 0, HeaderScore())
    best = max(scores)
    return _Candidate(sheet, scores.index(best), best)


def _rows(sheet: CalamineSheet) -> Iterator[Sequence[object]]:
    # Unless errors are preserved, #DIV/0! passes as a blank, and is imputed.
    return sheet.iter_rows(preserve_errors=True)


def _texts(row: Sequence[object]) -> list[str]:
    """Cells as a CSV file would hold them. A workbook keeps even whole numbers as floats."""
    return [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
