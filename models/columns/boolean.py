"""Columns of yes and no."""

from typing import Any

from rowcast.models.arrays import BLANK, INVALID
from rowcast.models.columns import faults
from rowcast.models.columns.base import ColumnType
from rowcast.models.columns.spellings import BLANK_MARKS, BLANK_WORDS, LONGEST_VALUE, NUMBER, TRUTH, UNCALCULATED


class Boolean(ColumnType):
    """The entry is 1 for yes and 0 for no."""

    plural = "Yes or no"
    tensor_datatype = "BOOL"
    is_measure = True
    takes_numbers_as_sent = True

    def parse_text(self, text: str) -> float:
        word = text.strip().lower()
        if word in self._gap_words:
            return BLANK
        if word in TRUTH:
            return TRUTH[word]
        if word in BLANK_MARKS or word in BLANK_WORDS:
            return BLANK
        if len(word) <= LONGEST_VALUE and NUMBER.fullmatch(word):
            return float(word)
        return faults.UNCALCULATED_FORMULA if text == UNCALCULATED else INVALID

    def value(self, entry: float) -> bool:
        return bool(entry)

    @property
    def choices(self) -> tuple[float, ...]:
        return (0, 1)

    @property
    def labels(self) -> tuple[str, ...]:
        return ("no", "yes")

    def allowed(self) -> str:
        return "true or false (yes or no, 1 or 0)"

    def json_schema(self) -> dict[str, Any]:
        return {"type": "boolean"}

    def describe_span(self, low: float, high: float) -> str:
        return "true or false"
