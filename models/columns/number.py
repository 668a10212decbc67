"""Columns of numbers."""

import math
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from rowcast.models.arrays import BLANK, INVALID, MAX_MAGNITUDE, Floats
from rowcast.models.columns import faults
from rowcast.models.columns.base import ColumnType
from rowcast.models.columns.numerals import OTHER_MARK, Marks, Numeral, is_currency, split_numeral, unit_key
from rowcast.models.columns.spellings import (
    BLANK_MARKS,
    BLANK_WORDS,
    FORMULA_ERROR,
    LONGEST_VALUE,
    NUMBER,
    TRUTH,
    UNCALCULATED,
)

if TYPE_CHECKING:
    from rowcast.models.columns.column import Column


class Number(ColumnType):
    """The entry is the number itself. A percentage is held as a fraction, as a workbook holds it.

    Attributes:
        marks: How `1.234` and `1,234` are read where no file around them shows it: as training read them.
    """

    plural = "Numbers"
    tensor_datatype = "FP64"
    is_quantity = True
    is_measure = True

    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self.marks = Marks(f".{column.decimal}")
        if column.thousands:
            self.marks = Marks(OTHER_MARK[column.thousands], column.thousands)

        gaps = [float(marker) for marker in self._gap_words if NUMBER.fullmatch(marker)]
        self._gaps = {*gaps, *np.array(gaps).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE).astype(np.float32).tolist()}
        self._unit_key = unit_key(column.unit)
        self.takes_numbers_as_sent = not (gaps or column.percent)

        seen = column.seen
        largest = max(abs(seen.low), abs(seen.high)) if seen else INVALID
        self._is_binary = bool(seen and seen.binary)
        self._holds_fractions = largest <= 1 and not self._is_binary
        # From this size on, a bare number is likelier to be a percentage without its sign than a fraction.
        self._largest_bare = INVALID
        if column.percent:
            self._largest_bare = min(10 * largest, max(1, 2 * largest)) if seen else 1

    def parse(self, value: object) -> float:
        # Most of what JSON holds takes this short way. A number that is too large is refused with the matrix.
        if type(value) is float and self.takes_numbers_as_sent and not math.isnan(value):
            return value
        return super().parse(value)

    def parse_text(self, text: str) -> float:
        return self.read(text, self.marks)

    def read(self, text: str, marks: Marks) -> float:
        """The entry for a text in a file that has these marks."""
        if len(text) > LONGEST_VALUE:
            return faults.WORD
        word = text.strip().lower()
        if word in BLANK_MARKS or word in BLANK_WORDS or word in self._gap_words:
            return BLANK
        if NUMBER.fullmatch(word) and ("." in marks.decimal or word[-4:-3] != "."):
            return self.parse_number(float(word))
        if numeral := split_numeral(text):
            return self._read_numeral(numeral, marks)
        if word in TRUTH:
            return TRUTH[word] if self._is_binary else faults.TRUE_OR_FALSE
        if text == UNCALCULATED:
            return faults.UNCALCULATED_FORMULA
        return faults.FAILED_FORMULA if FORMULA_ERROR.fullmatch(word) else faults.WORD

    def _read_numeral(self, numeral: Numeral, marks: Marks) -> float:
        column = self.column
        unit = numeral.unit
        if unit == "%" and (column.percent or (self._holds_fractions and not column.unit)):
            return numeral.value(marks, shift=-2)
        # A workbook keeps a currency in a cell's format, so a column that was trained from one shows none.
        fits = not unit or unit_key(unit) == self._unit_key or (is_currency(unit) and not column.unit)
        if not fits:
            return faults.OTHER_UNIT
        number = numeral.value(marks)
        return number if number in faults.CAUSES else self.parse_number(number)

    def parse_number(self, number: float | Decimal) -> float:
        entry = super().parse_number(number)
        if entry in self._gaps:
            return BLANK
        if self._largest_bare <= abs(entry) < INVALID and entry:
            return faults.BARE_PERCENTAGE
        return entry

    def parse_numbers(self, numbers: Floats) -> Floats:
        if self.takes_numbers_as_sent:
            return numbers
        special = np.isin(numbers, list(self._gaps)) | (np.abs(numbers) >= self._largest_bare)
        entries = numbers.astype(np.float64)
        entries[special] = super().parse_numbers(entries[special])
        return entries

    def value(self, entry: float) -> float:
        return entry

    def allowed(self) -> str:
        column = self.column
        if column.choices:
            return " or ".join(f"{choice:g}" for choice in column.choices)
        if column.whole:
            return f"a whole number no larger than {MAX_MAGNITUDE:g} in size"
        if column.above is not None:
            return f"a number above {column.above:g} and at most {self._maximum:g}"
        if column.minimum is not None or column.maximum is not None:
            return f"a number of at least {self._minimum:g} and at most {self._maximum:g}"
        return f"a number no larger than {MAX_MAGNITUDE:g} in size"

    def _expected(self) -> str:
        if self.choices:
            return self.allowed()
        return f"a number in {self.column.unit}" if self.column.unit else "a number"

    def json_schema(self) -> dict[str, Any]:
        column = self.column
        if column.choices:
            # Not an enum, because client generators take only integers and strings there.
            return {"type": "number", "minimum": min(column.choices), "maximum": max(column.choices)}
        if column.above is not None:
            return {"type": "number", "exclusiveMinimum": column.above, "maximum": self._maximum}
        return {"type": "integer" if column.whole else "number", "minimum": self._minimum, "maximum": self._maximum}

    def typical(self, known: Floats) -> float:
        """The median, unless only certain numbers are allowed."""
        if self.choices:
            return super().typical(known)
        if self.column.also_category or self.column.whole:
            return float(np.quantile(known, 0.5, method="lower"))  # The median of two may be neither.
        # The mean of the two middle numbers can end in noise, such as 0.30000000000000004.
        median = float(f"{np.median(known):.12g}")
        return float(np.clip(median, known.min(), known.max()))

    def describe_span(self, low: float, high: float) -> str:
        if self.choices:
            return self.allowed()
        return f"{low:g} to {high:g}"

    @property
    def _minimum(self) -> float:
        return -MAX_MAGNITUDE if self.column.minimum is None else self.column.minimum

    @property
    def _maximum(self) -> float:
        return MAX_MAGNITUDE if self.column.maximum is None else self.column.maximum
