"""Takes out of a table the rows that are no data, before it is learnt from or scored against."""

import re
from collections.abc import Sequence

import numpy as np

from rowcast.models.arrays import Integers, Mask
from rowcast.models.errors import InvalidInputError, Problem
from rowcast.models.notes import Note, counted, listed, sample_of
from rowcast.models.tables.census import Census, take_census
from rowcast.models.tables.table import Table
from rowcast.models.tables.totals import find_totals

_FOOTNOTE = re.compile(r"[*†#]|\(|\[\d\]|[^\W\d][\w ]{1,20}:\s")
_HEADER_ROWS = 2  # How many more may follow the header.
_FOOTNOTE_ROWS = 20
_ROWS_FOR_REPEATS = 60
_LABEL_COLUMNS = 8
_FEWEST_ROWS = 5  # In a shorter table, no row can be told from the rest.


def data_rows(table: Table, keep_rows: bool) -> tuple[Table, list[Note]]:
    """The rows that are data, and notes on how they were read. With `keep_rows`, totals and notes are data too.

    Raises:
        InvalidInputError: A row that is left has the wrong number of fields.
    """
    table = table.without_repeated_headers()
    skipped = []
    if not keep_rows and len(table) >= _FEWEST_ROWS:
        columns = take_census(table)
        is_note = _notes(table, columns)
        is_total = _totals(columns, is_note)
        skipped = [
            _skipped(table, columns, is_total, "of totals or averages"),
            _skipped(table, columns, is_note, "of notes or further headings"),
        ]
        if (is_note | is_total).any():
            table = table.where(~(is_note | is_total))
    if table.ragged:
        raise InvalidInputError(table.placed(Problem(why), row) for row, why in table.ragged.items())
    return table, [*table.reading.notes(), *filter(None, skipped)]


def _skipped(table: Table, columns: Sequence[Census], chosen: Mask, what: str) -> Note | None:
    rows = np.flatnonzero(chosen).tolist()
    if not rows:
        return None
    places = listed([str(line) for line in table.lines[rows]])
    text = f"Skipped {counted(len(rows), 'row')} {what}, at {table.unit} {places}. If that is data, use --keep-rows."
    return Note(text, sample_of([_first_text(columns, row) for row in rows[:3]]))


def _first_text(columns: Sequence[Census], row: int) -> str:
    return next((column.texts[int(column.index[row])] for column in columns if column.index[row] >= 0), "")


def _is_repetitive(column: Census) -> bool:
    return bool(3 * len(column.texts) <= column.counts.sum())


def _notes(table: Table, columns: Sequence[Census]) -> Mask:
    """Footnotes, section titles, and a second header: rows in which no cell is like the others of its column."""
    count = len(table)
    filled = np.zeros(count, np.int64)
    usual = np.zeros(count, np.int64)  # Numbers among numbers, and texts that other rows have too.
    words_among_numbers = np.zeros(count, np.int64)
    new_words = np.zeros(count, np.int64)  # In columns whose texts mostly repeat.
    numbers = np.zeros(count, np.int64)
    for column in columns:
        filled += column.index >= 0
        if column.is_mostly_numbers:
            numbers += column.by_row(column.is_number, False)
            words_among_numbers += column.by_row(column.is_word, False)
        else:
            usual += column.by_row(column.counts > 1, False)
            new_words += column.by_row(column.counts == 1, False) * _is_repetitive(column)
    usual += numbers

    is_ragged = np.zeros(count, np.bool_)
    is_ragged[list(table.ragged)] = True
    is_stray = (filled > 0) & (usual == 0) & (is_ragged | (filled < np.median(filled)))
    # Among texts alone, a sparse row of rare values is data, unless it comes after all the others.
    is_note: Mask = is_stray & (is_ragged | (words_among_numbers > 0))

    for row in range(_HEADER_ROWS):
        # One word among numbers could as well be a mistake in the only column of numbers.
        strange = words_among_numbers[row] + new_words[row]
        # In a short table, many a value occurs only once.
        enough = filled[row] / 2 if count >= _ROWS_FOR_REPEATS or words_among_numbers[row] else filled[row]
        is_note[row] |= numbers[row] == 0 and strange >= max(2, enough)
        if not is_note[row]:
            break
    for row in range(count - 1, max(0, count - _FOOTNOTE_ROWS), -1):
        is_note[row] |= is_stray[row] and filled[row] == 1 and columns[0].index[row] >= 0
        # A footnote's commas may happen to put a year among the numbers.
        is_unlike_data = is_ragged[row] or words_among_numbers[row] > 0 or filled[row] <= 1
        is_note[row] |= is_unlike_data and _FOOTNOTE.match(_first_text(columns, row)) is not None
        if not is_note[row]:
            break
    return is_note


def _totals(columns: Sequence[Census], is_note: Mask) -> Mask:
    is_total = np.zeros(len(is_note), np.bool_)
    numbers = [column.by_row(column.numbers, np.nan) for column in columns if column.is_mostly_numbers]
    labels = [column.index for column in columns if not column.is_mostly_numbers and _is_repetitive(column)]
    rows = np.flatnonzero(~is_note)
    if numbers and len(rows) >= _FEWEST_ROWS:
        codes = np.array(labels[:_LABEL_COLUMNS], np.int64).reshape(-1, len(is_note))
        is_total[rows] = find_totals(np.array(numbers).T[rows], codes.T[rows], _oddness(columns)[rows])
    return is_total


def _oddness(columns: Sequence[Census]) -> Integers:
    """A bit for each column in which a row is set apart: by a label such as `Total`, or by lacking one."""
    count = len(columns[0].index)
    oddness = np.zeros(count, np.int64)
    for number, column in enumerate(columns):
        if column.is_mostly_numbers:
            rows = column.by_row(column.is_word, False)
        elif 2 * column.counts.sum() <= count:
            rows = column.index >= 0
        else:
            rows = column.by_row((column.counts == 1) & _is_repetitive(column), True)
        # A column that sets most of the rows apart sets none apart.
        if 2 * rows.sum() <= count:
            oddness[rows] |= 1 << (number % 63)
    return oddness
