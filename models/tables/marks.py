"""Finds out whether a table's `1.234` and `1,234` are about one or about a thousand."""

from collections import defaultdict
from collections.abc import Mapping

import polars as pl

from rowcast.models.columns.number import Number
from rowcast.models.columns.numerals import COULD_BE_EITHER, OTHER_MARK, Marks, split_numeral
from rowcast.models.tables.table import Table

AMBIGUOUS = f"^[^0-9.,]*{COULD_BE_EITHER}[^0-9.,]*$"
_WHOLE = "^[^0-9.,]*([0-9]+)[^0-9.,]*$"
_ENOUGH_CELLS = 5
_SAMPLE = 10  # From each end of a column.


class MarkFinder:
    """Remembers what the blocks of one table have shown."""

    def __init__(self) -> None:
        self._shown: dict[int, set[str]] = defaultdict(set)  # By column, the decimal marks that its cells show.
        self._suggested: dict[int, set[str]] = defaultdict(set)  # The same from so few cells that it is only a hint.

    def look_at(self, texts: Mapping[int, pl.Series]) -> None:
        """Takes in the cells of columns of numbers, each under a key of the caller's."""
        for key, cells in texts.items():
            if not self._shown[key]:
                self._shown[key] = _decimal_marks_shown(cells)
            if not self._shown[key]:
                marks, count = _shown_by_whole_numbers(cells)
                (self._shown if count >= _ENOUGH_CELLS else self._suggested)[key] |= marks

    def marks(self, key: int, number: Number, table: Table) -> Marks:
        """A column's own cells count first, then training's thousands separator, and then the other columns."""
        if named := table.reading.options.decimal:
            return Marks(named, OTHER_MARK[named])
        own = self._shown[key]
        shown = own or set().union(*self._shown.values()) or self._suggested[key]
        if len(shown) == 1:
            (mark,) = shown
            marks = Marks(mark, OTHER_MARK[mark])
        elif table.separator == ";" or (table.separator in ("\t", "|") and _reaches_thousands(number)):
            # Such files may come from places where 1.234 is a thousand.
            marks = Marks(number.column.decimal)
        else:
            marks = Marks(f".{number.column.decimal}")
        trained = number.column.thousands
        if trained and not own:
            return Marks(marks.decimal.replace(trained, ""), marks.thousands + trained)
        return marks


def _reaches_thousands(number: Number) -> bool:
    seen = number.column.seen
    return seen is not None and not seen.literal and max(-seen.low, seen.high) >= 1000


def _decimal_marks_shown(cells: pl.Series) -> set[str]:
    marked = cells.filter(cells.str.contains("[.,]"))
    if marked.is_empty():
        return set()
    telling = marked.filter(~marked.str.contains(AMBIGUOUS))
    shown: set[str] = set()
    for text in {*telling.head(_SAMPLE), *telling.tail(_SAMPLE), *marked.head(1)}:
        numeral = split_numeral(text)
        possible = numeral.decimal_marks() if numeral else []
        if len(possible) == 1:
            shown.update(possible)
    return shown


def _shown_by_whole_numbers(cells: pl.Series) -> tuple[set[str], int]:
    """Beside 900, a 5.000 is not 5: with always three decimals, that would be written 900.000.

    Returns:
        The decimal mark that follows from this, if any, and how many cells it rests on.
    """
    ambiguous = cells.filter(cells.str.contains(AMBIGUOUS))
    separators = ambiguous.str.extract("([.,])").unique().to_list()
    if len(separators) != 1:
        return set(), 0
    wholes = cells.str.extract(_WHOLE).cast(pl.Float64).drop_nulls().to_numpy()
    thousands = ambiguous.str.extract("([0-9]+)").cast(pl.Float64).sort()
    largest_whole = wholes.max(initial=0)
    if 100 <= largest_whole < 1000 and largest_whole > thousands[len(thousands) // 2]:
        return {OTHER_MARK[separators[0]]}, len(ambiguous)
    return set(), 0
