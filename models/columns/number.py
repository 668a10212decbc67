"""Columns of numbers."""

from typing import Any

import numpy as np

from rowcast.models.arrays import BLANK, INVALID, MAX_MAGNITUDE, Floats
from rowcast.models.columns.base import ColumnType
from rowcast.models.columns.spellings import BLANK_MARKS, BLANK_WORDS, LONGEST_VALUE, NUMBER


def read_number(text: str) -> float:
    """The entry for a number that is written as in JSON, or for a blank."""
    if len(text) > LONGEST_VALUE:
        return INVALID
    text = text.strip().lower()
    if NUMBER.fullmatch(text):
        return float(text)
    if text in BLANK_MARKS or text in BLANK_WORDS:
        return BLANK
    return INVALID


class Number(ColumnType):
    """The entry is the number itself."""

    plural = "Numbers"
    tensor_datatype = "FP64"
    is_quantity = True

    def parse_text(self, text: str) -> float:
        return read_number(text)

    def value(self, entry: float) -> float:
        return entry

    def allowed(self) -> str:
        column = self.column
        if column.choices:
            return " or ".join(f"{choice:g}" for choice in column.choices)
        if column.above is not None:
            return f"a number above {column.above:g} and at most {self._maximum:g}"
        if column.minimum is not None or column.maximum is not None:
            return f"a number of at least {self._minimum:g} and at most {self._maximum:g}"
        return f"a number no larger than {MAX_MAGNITUDE:g} in size"

    def json_schema(self) -> dict[str, Any]:
        column = self.column
        if column.choices:
            # Not an enum, because client generators take only integers and strings there.
            return {"type": "number", "minimum": min(column.choices), "maximum": max(column.choices)}
        if column.above is not None:
            return {"type": "number", "exclusiveMinimum": column.above, "maximum": self._maximum}
        return {"type": "number", "minimum": self._minimum, "maximum": self._maximum}

    def typical(self, known: Floats) -> float:
        """The median, unless only certain numbers are allowed."""
        if self.choices:
            return super().typical(known)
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
