"""A model's features and target, and how one value of them becomes a number.

Rows travel as a float64 matrix. In it a category is its index (UNSEEN if it has none), a blank is NaN, and
anything unreadable is INVALID, so that one check of the matrix serves every format.
"""

import math
import re
import unicodedata
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

BLANK, INVALID, UNSEEN = math.nan, math.inf, -1.0
MAX_MAGNITUDE = 1e15
FEW_ROWS = 64  # Up to here a call to numpy or polars costs more than the work that it does.
_LONGEST_VALUE = 400  # Longer text is no number, and is not normalised: that can take quadratic time.

NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
BLANK_MARKS = frozenset({"", "?", "n/a", "#n/a", "<na>", "null"})
# Blanks among numbers, but among words they may be words: NA is Namibia.
BLANK_WORDS = frozenset({"na", "none", "-", "."})
TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0}


class Record(BaseModel):
    """The base of all that recipes and manifests hold: immutable, finite, and strict about typos."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def category_key(text: str) -> str:
    """What spellings of one category share. Case is kept: labels are never folded."""
    if len(text) > _LONGEST_VALUE:
        return text.strip()
    return re.sub(r"^(-?\d+)\.0+$", r"\1", unicodedata.normalize("NFC", " ".join(text.split())))


class Column(Record):
    """What a recipe declares about a column."""

    name: str
    kind: Literal["number", "boolean", "category"] = "number"
    aliases: tuple[str, ...] = ()
    exact: bool = False  # Match only the name and aliases as they are written.
    description: str = ""
    unit: str = ""
    optional: bool = False
    above: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()

    @cached_property
    def codes(self) -> dict[str, float]:
        return {category_key(category): float(code) for code, category in enumerate(self.categories)}

    def encode(self, value: object) -> float:
        """The matrix entry for a value from JSON or a table."""
        if isinstance(value, str):
            return self._encode_category(value) if self.kind == "category" else self._encode_text(value)
        if value is None:
            return BLANK
        if isinstance(value, bool):
            return INVALID if self.kind == "number" else self.encode(str(value).lower())
        if not isinstance(value, int | float) or not abs(value) <= MAX_MAGNITUDE:
            return INVALID
        return self._encode_category(str(value)) if self.kind == "category" else float(value)

    def _encode_text(self, text: str) -> float:
        if len(text) > _LONGEST_VALUE:
            return INVALID
        text = text.strip().lower()
        if NUMBER.fullmatch(text):
            return float(text)
        if text in BLANK_MARKS or text in BLANK_WORDS:
            return BLANK
        return TRUTH.get(text, INVALID) if self.kind == "boolean" else INVALID

    def _encode_category(self, text: str) -> float:
        code = self.codes.get(text)
        if code is not None:
            return code
        key = category_key(text)
        blank = key.lower() in BLANK_MARKS or (key == "NA" and self.optional)
        return self.codes.get(key, BLANK if blank else UNSEEN)

    def allowed(self) -> str:
        """What a value must be, to finish the sentence "Must be ..."."""
        if self.kind == "category":
            return f"text, such as {', '.join(map(repr, self.categories[:5]))}"
        if self.kind == "boolean":
            return "true or false (yes or no, 1 or 0)"
        if self.choices:
            return " or ".join(f"{choice:g}" for choice in self.choices)
        if (self.above, self.minimum, self.maximum) == (None, None, None):
            return f"a number no larger than {MAX_MAGNITUDE:g} in size"
        low = f"of at least {-MAX_MAGNITUDE if self.minimum is None else self.minimum:g}"
        low = low if self.above is None else f"above {self.above:g}"
        return f"a number {low} and at most {MAX_MAGNITUDE if self.maximum is None else self.maximum:g}"


class Feature(Column):
    """A column together with what training saw in it, all as matrix entries."""

    low: float
    high: float
    typical: float  # The median or commonest value: it fills blanks, and is the example.

    @property
    def example(self) -> float | bool | str:
        if self.kind == "category":
            return self.categories[int(self.typical)]
        return bool(self.typical) if self.kind == "boolean" else self.typical


class ClassFormula(Record):
    """A number as a weighted sum of features plus a base for each class."""

    terms: dict[str, float]
    bases: dict[str, float]


class Target(Column):
    """What is predicted. A numeric target may have a `label`: the class that a formula goes through."""

    label: Column | None = None
    derive: ClassFormula | None = None  # Stands in where a table lacks the target's column.

    @property
    def class_column(self) -> Column | None:
        return self if self.kind == "category" else self.label

    @property
    def classes(self) -> tuple[str, ...]:
        return self.class_column.categories if self.class_column else ()
