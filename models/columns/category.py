"""Columns of categories."""

import re
import unicodedata
from collections import Counter
from decimal import Decimal
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from rowcast.models.arrays import BLANK, INVALID, UNSEEN, Floats
from rowcast.models.columns import faults
from rowcast.models.columns.base import ColumnType
from rowcast.models.columns.spellings import (
    BLANK_MARKS,
    BLANK_WORDS,
    LONGEST_VALUE,
    TRUTH_OR_DIGIT,
    UNCALCULATED,
    is_yes_or_no,
)

if TYPE_CHECKING:
    from rowcast.models.columns.column import Column

_WHOLE_WITH_DECIMALS = re.compile(r"^(-?\d+)\.0+$")
_PADDED_NUMBER = re.compile(r"0*([0-9]+)|0*([0-9]+\.[0-9]+?)0*")
_DEFUSED_FORMULA = re.compile(r"^'(?=[=+@-])")
_STRAIGHTENED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_LARGEST_EXACT_FLOAT = 2**53
_MOST_DIGITS = 100

_NAMED_IN_ERRORS = 5
_NAMED_IN_DOCS = 30

# Among more categories than this, one with so few rows could be a person's name or address.
_FEW_CATEGORIES = 20
_FEWEST_PUBLIC_ROWS = 5
_STAND_IN = "example"


def category_key(text: str) -> str:
    """What the spellings of one category have in common. Case is kept, since labels may differ by it alone."""
    if len(text) > LONGEST_VALUE:
        return text.strip()
    single_spaced = " ".join(text.split())
    composed = unicodedata.normalize("NFC", single_spaced)
    return _WHOLE_WITH_DECIMALS.sub(r"\1", composed)


def near_key(key: str) -> str:
    """A key without its case, spaces, width, curls and padding zeros, or the apostrophe that keeps a cell text."""
    if len(key) > LONGEST_VALUE:
        return key
    folded = "".join(unicodedata.normalize("NFKC", key).casefold().translate(_STRAIGHTENED).split())
    if number := _PADDED_NUMBER.fullmatch(folded):
        return number[1] or number[2]
    return _DEFUSED_FORMULA.sub("", folded)


class Category(ColumnType):
    """The entry is the category's index, or UNSEEN. An unseen category is allowed, and is out of range.

    A value that is exactly a category is that one. Otherwise it is the category that it alone can mean.
    """

    plural = "Categories"
    tensor_datatype = "BYTES"
    is_coded = True

    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self.has_words = column.also_text or column.verbatim

    @cached_property
    def codes(self) -> dict[str, float]:
        """Each category's entry, by its key."""
        key_of = str if self.column.verbatim else category_key
        return {key_of(label): float(code) for code, label in enumerate(self.labels)}

    @property
    def known_texts(self) -> dict[str, float]:
        return self.codes

    def parse_text(self, text: str) -> float:
        code = self.codes.get(text)
        if code is not None:
            return code
        if text == UNCALCULATED:
            return faults.UNCALCULATED_FORMULA
        if self.column.verbatim:
            return UNSEEN if text else BLANK
        key = category_key(text)
        if key in self.codes:
            return self.codes[key]
        word = key.lower()
        if word in BLANK_MARKS or word in self._gap_words or key in ("nan", "NaN"):
            return BLANK
        if self.column.is_literal:
            return BLANK if key == "NA" and self.column.optional else UNSEEN
        code = self._near_codes.get(near_key(key))
        if code is not None:
            return code
        if word in BLANK_WORDS and self.column.takes_blanks:
            return BLANK
        return self._as_yes_or_no(word)

    def parse_number(self, number: float | Decimal) -> float:
        if not -(10**_MOST_DIGITS) < number < 10**_MOST_DIGITS:
            return INVALID
        if isinstance(number, float) and abs(number) > _LARGEST_EXACT_FLOAT:
            return faults.LOST_DIGITS
        return self.parse_text(str(number))

    @cached_property
    def _near_codes(self) -> dict[str, float]:
        """A near key that several categories share means none of them."""
        keys = [near_key(key) for key in self.codes]
        uses = Counter(keys)
        return {key: code if uses[key] == 1 else UNSEEN for key, code in zip(keys, self.codes.values(), strict=True)}

    def _as_yes_or_no(self, word: str) -> float:
        """Any spelling of yes or no serves for two categories that mean these, or for one category and blanks."""
        truth = TRUTH_OR_DIGIT.get(word)
        labels = self.labels
        if truth is None:
            return UNSEEN
        if len(labels) == 1 and self.column.optional:
            label_means = TRUTH_OR_DIGIT.get(labels[0].lower(), 1)
            return 0.0 if truth == label_means else BLANK
        if len(labels) == 2 and is_yes_or_no(labels) and is_yes_or_no([*labels, word]):
            return 0.0 if truth == TRUTH_OR_DIGIT[labels[0].lower()] else 1.0
        return UNSEEN

    def value(self, entry: float) -> str:
        return self.shown(entry) or _STAND_IN

    @property
    def labels(self) -> tuple[str, ...]:
        return self.column.categories

    @cached_property
    def public_labels(self) -> tuple[str, ...]:
        return tuple(compress(self.labels, self._is_public))

    def shown(self, entry: float) -> str | None:
        return self.labels[int(entry)] if self._is_public[int(entry)] else None

    @cached_property
    def _is_public(self) -> list[bool]:
        seen = self.column.seen
        if seen and len(seen.counts) > _FEW_CATEGORIES and not self.column.private:
            return [rows >= _FEWEST_PUBLIC_ROWS for rows in seen.counts]
        return [not self.column.private] * len(self.labels)

    def allowed(self) -> str:
        examples = ", ".join(map(repr, self.public_labels[:_NAMED_IN_ERRORS]))
        what = "text" if self.column.minimum is None else "a category that the imported model knows"
        return f"{what}, such as {examples}" if examples else what

    def json_schema(self) -> dict[str, Any]:
        return {"type": "string"}

    def known(self, entries: Floats) -> Floats:
        return entries[entries >= 0]

    def span(self, known: Floats) -> tuple[float, float]:
        return 0, len(self.labels) - 1

    def fill(self, typical: float) -> float:
        """pandas reads `None` and `NA` as blanks. Where one of those is a category, that is what a blank was."""
        if self.column.is_literal:
            return typical
        return next((self.codes[word] for word in ("None", "NA") if word in self.codes), typical)

    def counts(self, known: Floats) -> tuple[int, ...]:
        return tuple(np.bincount(known.astype(np.int64), minlength=len(self.labels)).tolist())

    def describe_span(self, low: float, high: float) -> str:
        named = self.public_labels[:_NAMED_IN_DOCS]
        if not named:
            return f"{len(self.labels):,} values"
        if len(named) < len(self.labels):
            return f"{', '.join(named)}, ..."
        return ", ".join(named)
