"""Takes stock of a table's cells before any column has a kind: which are blank, which are numbers, and how often."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from rowcast.models.arrays import MAX_MAGNITUDE, Floats, Integers, Mask
from rowcast.models.columns import faults
from rowcast.models.columns.column import Column
from rowcast.models.columns.number import Number
from rowcast.models.columns.numerals import Marks, Numeral, split_numeral
from rowcast.models.columns.spellings import BLANK_MARKS, BLANK_WORDS
from rowcast.models.tables.marks import MarkFinder
from rowcast.models.tables.table import Table, holds_values

_SAMPLE = 200


@dataclass(frozen=True)
class Census:
    """One column's distinct texts, without its empty cells. Every array but `index` has an entry for each text.

    Attributes:
        texts: They are stripped, and in the order in which they first occur.
        index: For each row, the position of its text, or -1.
        numbers: The number that a text is, whatever its unit; or NaN.
        numerals: By position, the parts of those numbers that are not written plainly.
    """

    texts: pl.Series
    index: Integers
    numbers: Floats
    numerals: dict[int, Numeral]

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.index[self.index >= 0], minlength=len(self.texts))

    @cached_property
    def is_number(self) -> Mask:
        return ~np.isnan(self.numbers)

    @cached_property
    def is_word(self) -> Mask:
        """Neither a number, nor a word that is a blank among numbers."""
        is_blank: Mask = self.texts.str.to_lowercase().is_in(list(BLANK_WORDS)).to_numpy()
        return ~self.is_number & ~is_blank

    @property
    def is_mostly_numbers(self) -> bool:
        return bool(self.counts[self.is_number].sum() > self.counts[self.is_word].sum())

    def by_row(self, of_text: np.ndarray, of_blank: object) -> np.ndarray:
        """An array with an entry for each text, as one with an entry for each row."""
        of_row: np.ndarray = np.append(of_text, np.array(of_blank, of_text.dtype))[self.index]
        return of_row


def take_census(table: Table) -> list[Census]:
    """Of each column. One that does not hold values counts as empty."""
    texts = [_as_texts(cells) for cells in table.columns]
    finder = MarkFinder()
    may_be_numbers = [_may_be_numbers(cells) for cells in texts]
    written = [may and cells.dtype == pl.String for may, cells in zip(may_be_numbers, table.columns, strict=True)]
    finder.look_at({index: cells for index, cells in enumerate(texts) if written[index]})
    undeclared = Number(Column(name="column"))
    return [
        _census(cells, finder.marks(index, undeclared, table) if written[index] else Marks("."), may_be_numbers[index])
        for index, cells in enumerate(texts)
    ]


def _as_texts(cells: pl.Series) -> pl.Series:
    if not holds_values(cells):
        return pl.Series(dtype=pl.String).clear(len(cells))
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String).str.strip_chars()


def _may_be_numbers(texts: pl.Series) -> bool:
    """A sample settles this, since taking apart millions of different texts would take seconds."""
    with_digits = texts.filter(texts.str.contains("[0-9]"))
    sample = with_digits.gather_every(len(with_digits) // _SAMPLE + 1).to_list()
    return 4 * sum(_numeral(text) is not None for text in sample) > len(sample)


def _numeral(text: str) -> Numeral | None:
    numeral = split_numeral(text)
    return numeral if numeral and numeral.decimal_marks() else None


def _census(cells: pl.Series, marks: Marks, may_be_numbers: bool) -> Census:
    texts = cells.unique(maintain_order=True).drop_nulls()
    texts = texts.filter(~texts.str.to_lowercase().is_in(list(BLANK_MARKS)) & ~texts.is_in(["nan", "NaN"]))
    index = cells.cast(pl.Enum(texts), strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()

    plain = texts if "." in marks.decimal else texts.str.replace(".", "?", literal=True)
    numbers = plain.cast(pl.Float64, strict=False).to_numpy(writable=True)
    numbers[np.isinf(numbers)] = np.nan
    numerals = {}
    if may_be_numbers:
        others = np.flatnonzero(np.isnan(numbers))
        for position, text in zip(others.tolist(), texts.gather(others).to_list(), strict=True):
            if numeral := _numeral(text):
                numerals[position] = numeral
                number = numeral.value(marks)
                # That a mark is ambiguous is for the reader to say. For taking stock, either reading does.
                numbers[position] = numeral.value(Marks("", ".,")) if number == faults.AMBIGUOUS_MARK else number
    return Census(texts, index, numbers.clip(-MAX_MAGNITUDE * 10, MAX_MAGNITUDE * 10), numerals)
