"""Columns of categories."""

import re
import unicodedata
from functools import cached_property
from typing import Any

import numpy as np

from rowcast.models.arrays import BLANK, UNSEEN, Floats
from rowcast.models.columns.base import ColumnType
from rowcast.models.columns.spellings import BLANK_MARKS, LONGEST_VALUE

_WHOLE_WITH_DECIMALS = re.compile(r"^(-?\d+)\.0+$")
_NAMED_IN_ERRORS = 5
_NAMED_IN_DOCS = 30


def category_key(text: str) -> str:
    """What the spellings of one category have in common. Case is kept, since labels may differ by it alone."""
    if len(text) > LONGEST_VALUE:
        return text.strip()
    single_spaced = " ".join(text.split())
    composed = unicodedata.normalize("NFC", single_spaced)
    return _WHOLE_WITH_DECIMALS.sub(r"\1", composed)


class Category(ColumnType):
    """The entry is the category's index, or UNSEEN. An unseen category is allowed, and is out of range."""

    plural = "Categories"
    tensor_datatype = "BYTES"
    is_coded = True

    @cached_property
    def codes(self) -> dict[str, float]:
        """Each category's entry, by its key."""
        return {category_key(label): float(code) for code, label in enumerate(self.labels)}

    def parse_text(self, text: str) -> float:
        code = self.codes.get(text)
        if code is not None:
            return code
        key = category_key(text)
        if key in self.codes:
            return self.codes[key]
        if key.lower() in BLANK_MARKS or (key == "NA" and self.column.optional):
            return BLANK
        return UNSEEN

    def parse_number(self, number: float) -> float:
        return self.parse_text(str(number))

    def value(self, entry: float) -> str:
        return self.labels[int(entry)]

    @property
    def labels(self) -> tuple[str, ...]:
        return self.column.categories

    def allowed(self) -> str:
        examples = ", ".join(map(repr, self.labels[:_NAMED_IN_ERRORS]))
        return f"text, such as {examples}"

    def json_schema(self) -> dict[str, Any]:
        return {"type": "string"}

    def known(self, entries: Floats) -> Floats:
        return entries[entries >= 0]

    def span(self, known: Floats) -> tuple[float, float]:
        return 0, len(self.labels) - 1

    def counts(self, known: Floats) -> tuple[int, ...]:
        return tuple(np.bincount(known.astype(np.int64), minlength=len(self.labels)).tolist())

    def describe_span(self, low: float, high: float) -> str:
        named = ", ".join(self.labels[:_NAMED_IN_DOCS])
        if len(self.labels) > _NAMED_IN_DOCS:
            return f"{named}, ..."
        return named
