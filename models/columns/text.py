"""Columns of free text."""

import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np

from rowcast.models.arrays import BLANK, INVALID, Floats
from rowcast.models.columns import faults
from rowcast.models.columns.base import ColumnType
from rowcast.models.columns.spellings import BLANK_MARKS, UNCALCULATED

MAX_CHARACTERS = 100_000
_LONGEST_BLANK = 20
_LONGEST_COMPOSED = 2000  # Composing can take quadratic time.
_NO_TEXTS = frozenset({*BLANK_MARKS, "na", "nan", "none"})


class Text(ColumnType):
    """The entry is the text's length. The text itself travels beside the matrix, and no version keeps it."""

    plural = "Text"
    tensor_datatype = "BYTES"
    has_words = True

    def parse_text(self, text: str) -> float:
        text = text.strip()
        if len(text) <= _LONGEST_BLANK:
            is_marker = text.lower() in _NO_TEXTS or text.lower() in self._gap_words
            if not text or (is_marker and not self.column.verbatim):
                return BLANK
            if text == UNCALCULATED:
                return faults.UNCALCULATED_FORMULA
        if len(text) <= _LONGEST_COMPOSED and not text.isascii():
            text = unicodedata.normalize("NFC", text)  # An accent counts alike however it is written.
        return float(len(text)) if len(text) <= MAX_CHARACTERS else INVALID

    def parse_number(self, number: float | Decimal) -> float:
        return self.parse_text(as_text(number)) if -1e100 < number < 1e100 else INVALID

    def value(self, entry: float) -> str:
        return "some text"

    def shown(self, entry: float) -> str:
        return f"{entry:,.0f} characters"

    def allowed(self) -> str:
        return f"text of at most {MAX_CHARACTERS:,} characters"

    def json_schema(self) -> dict[str, Any]:
        return {"type": "string", "maxLength": MAX_CHARACTERS}

    def span(self, known: Floats) -> tuple[float, float]:
        """No text is out of range."""
        return 0, MAX_CHARACTERS

    def typical(self, known: Floats) -> float:
        return float(np.median(known))

    def describe_span(self, low: float, high: float) -> str:
        return "free text"


def as_text(value: object) -> str:
    """A number among texts is the text that a CSV file would hold for it."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
