"""What a recipe declares about a column, and what a version adds to that."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import field_validator

from rowcast.models.columns.base import ColumnType
from rowcast.models.columns.boolean import Boolean
from rowcast.models.columns.category import Category
from rowcast.models.columns.date import Date
from rowcast.models.columns.number import Number
from rowcast.models.columns.text import Text
from rowcast.models.frozen import Frozen

# The kinds of column, by the names that recipes and manifests use.
KINDS: dict[str, type[ColumnType]] = {
    "number": Number,
    "boolean": Boolean,
    "category": Category,
    "date": Date,
    "text": Text,
}


class Column(Frozen):
    """What a recipe declares about a column. All that depends on its kind is in its `type`."""

    name: str
    kind: str = "number"
    aliases: tuple[str, ...] = ()
    exact: bool = False  # The name and aliases match only as they are written.
    description: str = ""
    unit: str = ""
    optional: bool = False
    above: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # The markers that stand for a blank, such as -999.
    percent: bool = False  # It is written in percent, and held as a fraction.
    decimal: Literal["", ".", ","] = ""  # A mark that is decimal even before three digits.
    thousands: Literal["", ".", ","] = ""
    also_category: bool = False  # Each of a number's values may have an effect of its own.
    also_text: bool = False  # The words of its categories count too, even those of an unseen one.
    format: str = ""  # How a date is written, if not in ISO 8601.
    private: bool = False  # Its categories are identifiers, and are never shown.
    whole: bool = False  # It takes only whole numbers.
    verbatim: bool = False  # An imported model gets it as it was sent: not filled, and in no other spelling.

    @field_validator("kind")
    @classmethod
    def _is_registered(cls, kind: str) -> str:
        if kind not in KINDS:
            raise ValueError(f"it must be one of {', '.join(map(repr, KINDS))}")
        return kind

    @cached_property
    def type(self) -> ColumnType:
        return KINDS[self.kind](self)

    @property
    def seen(self) -> Feature | None:
        """The column with what training saw in it, once that is known."""
        return None

    @property
    def takes_blanks(self) -> bool:
        return self.optional

    @property
    def is_literal(self) -> bool:
        return False

    @property
    def shown_unit(self) -> str:
        """The unit of the numbers that callers send and get."""
        return "a fraction, so 0.1 is 10%" if self.percent else self.unit

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        # pydantic copies the cached type too, which would go on reading values as the original does.
        vars(copy).pop("type", None)
        return copy

    def as_optional(self) -> Self:
        return self.model_copy(update={"optional": True})


def with_words(columns: Sequence[Column]) -> list[int]:
    """The positions of the columns whose texts travel beside the matrix."""
    return [index for index, column in enumerate(columns) if column.type.has_words]


class Feature(Column):
    """A column together with what training saw in it, all as matrix entries.

    Attributes:
        typical: It fills blanks, and is the example in the docs.
        counts: The rows of each category.
        blanks: The rows that were blank. If there were any, a blank is a value of its own to the predictors.
        binary: It is a number that was always 0 or 1, so true and false serve too.
        fillable: Although it is not optional, a blank is filled, unless most of the row is blank.
        literal: A category must be spelt exactly, and a JSON row must have its key even if it is optional.
    """

    low: float
    high: float
    typical: float
    counts: tuple[int, ...] = ()
    blanks: int = 0
    binary: bool = False
    fillable: bool = False
    literal: bool = False

    @property
    def seen(self) -> Feature:
        return self

    @property
    def takes_blanks(self) -> bool:
        return self.optional or self.fillable

    @property
    def is_literal(self) -> bool:
        return self.literal

    @property
    def may_be_omitted(self) -> bool:
        """Whether a JSON row may lack its key."""
        return self.optional and not self.literal

    @property
    def example(self) -> float | bool | str:
        return self.type.value(self.typical)


class ClassFormula(Frozen):
    """A number as a weighted sum of features plus a base for each class."""

    terms: dict[str, float]
    bases: dict[str, float]


class Target(Column):
    """What is predicted. A numeric target may have a `label`: the class that a formula goes through."""

    label: Column | None = None
    derive: ClassFormula | None = None  # It computes the target where a table lacks that column.

    @property
    def class_column(self) -> Column | None:
        """The column that holds classes, if there is one."""
        return self if self.type.is_coded else self.label

    @property
    def classes(self) -> tuple[str, ...]:
        return self.class_column.categories if self.class_column else ()

    @property
    def columns(self) -> list[Column]:
        """The target, and its label if it has one."""
        return [self, self.label] if self.label else [self]
