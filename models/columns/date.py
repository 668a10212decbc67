"""Columns of dates and times."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from rowcast.models.arrays import BLANK, INVALID, Floats
from rowcast.models.columns import dates, faults
from rowcast.models.columns.base import ColumnType
from rowcast.models.columns.spellings import BLANK_MARKS, BLANK_WORDS, NUMBER, UNCALCULATED

if TYPE_CHECKING:
    from rowcast.models.columns.column import Column

_REMEMBERED = 2**14  # Some forty years of days.
_NO_DATES = frozenset({"nat", "0000-00-00", "0000-00-00 00:00:00"})
_FORM_NAMES = {"unix": "Unix seconds", "unix-ms": "Unix milliseconds", "spreadsheet": "a spreadsheet's day number"}


class Date(ColumnType):
    """The entry is the seconds from 1970 by the wall clock. ISO 8601 is always read, beside the column's `format`."""

    plural = "Dates"
    tensor_datatype = "BYTES"
    is_moment = True

    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._remembered: dict[str, float] = {}  # The dates of a table, and of a day's callers, repeat.

    @property
    def known_texts(self) -> dict[str, float]:
        return self._remembered

    def parse_text(self, text: str) -> float:
        entry = self._remembered.get(text)
        if entry is None:
            if len(text) > dates.LONGEST:
                return INVALID
            if len(self._remembered) >= _REMEMBERED:
                self._remembered.clear()
            entry = self._remembered[text] = self._read_text(text)
        return entry

    def _read_text(self, text: str) -> float:
        form = self.column.format
        text = text.strip()
        word = text.lower()
        if word in BLANK_MARKS or word in BLANK_WORDS or word in _NO_DATES or word in self._gap_words:
            return BLANK
        if form in dates.COUNTED and NUMBER.fullmatch(text):
            unit, zero = dates.COUNTED[form]
            seconds: float | None = round(zero + unit * float(text), 3)
        else:
            seconds = dates.read_date(text, form)
        if seconds is not None:
            return float(seconds) if dates.FIRST <= seconds <= dates.LAST else INVALID
        if text == UNCALCULATED:
            return faults.UNCALCULATED_FORMULA
        has_order = any(dates.read_date(text, other) is not None for other in (dates.DAY_FIRST, dates.MONTH_FIRST))
        return faults.DAY_OR_MONTH if has_order else INVALID

    def parse_number(self, number: float | Decimal) -> float:
        entry = super().parse_number(number)
        return entry if entry == INVALID else self.parse_text(str(entry).removesuffix(".0"))

    def parse_moments(self, seconds: Floats) -> Floats:
        if self.column.format == dates.TIME_OF_DAY:
            return seconds % dates.DAY
        return np.where((seconds < dates.FIRST) | (seconds > dates.LAST), INVALID, seconds)

    def value(self, entry: float) -> str:
        moment = dates.moment_of(entry)
        if self.column.format == dates.TIME_OF_DAY:
            return moment.time().isoformat()
        return moment.isoformat() if entry % dates.DAY else moment.date().isoformat()

    def shown(self, entry: float) -> str:
        return self.value(entry // 60 * 60).removesuffix(":00")

    def allowed(self) -> str:
        form = self.column.format
        if form == dates.TIME_OF_DAY:
            return "a time of day, such as 14:30"
        iso = "a date in ISO 8601, such as 2024-01-31 or 2024-01-31T14:30"
        return f"{iso}, or in {_FORM_NAMES.get(form, f'the form {form}')}" if form else iso

    def json_schema(self) -> dict[str, Any]:
        # Neither "date" nor "date-time" would do as its format, since each forbids the other, and other spellings.
        return {"type": ["string", "number"] if self.column.format in dates.COUNTED else "string"}

    def typical(self, known: Floats) -> float:
        return float(np.quantile(known, 0.5, method="lower"))

    def describe_span(self, low: float, high: float) -> str:
        return f"{self.shown(low)} to {self.shown(high)}"
