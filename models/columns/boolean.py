"""Columns of yes and no."""

from typing import Any

from rowcast.models.columns.base import ColumnType
from rowcast.models.columns.number import read_number
from rowcast.models.columns.spellings import TRUTH


class Boolean(ColumnType):
    """The entry is 1 for yes and 0 for no."""

    plural = "Yes or no"
    tensor_datatype = "BOOL"

    def parse_text(self, text: str) -> float:
        truth = TRUTH.get(text.strip().lower())
        if truth is None:
            return read_number(text)
        return truth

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
