"""What every kind of column must be able to do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from rowcast.models.arrays import BLANK, INVALID, MAX_MAGNITUDE, Floats
from rowcast.models.columns import faults

if TYPE_CHECKING:
    from rowcast.models.columns.column import Column


class ColumnType(ABC):
    """How the values of one column are read, checked, summed up and described.

    There is a subclass for each kind of column. A *value* is what a caller sends or a table holds. An *entry*
    is the float that stands for it in the matrix of rows.
    """

    plural: ClassVar[str]  # What training calls the columns of this kind when it lists them.
    tensor_datatype: ClassVar[str]  # Its name in the Open Inference Protocol.
    is_quantity: ClassVar[bool] = False  # Values lie on a scale, and may have decimal marks and units.
    is_coded: ClassVar[bool] = False  # An entry is the index of a label, so arithmetic on it means nothing.
    is_measure: ClassVar[bool] = False  # An entry is an amount, which a formula or a distance can use.
    is_moment: ClassVar[bool] = False  # An entry is seconds from 1970.

    # Encoders read its values' words, so readers put those in `Texts`.
    has_words: bool = False

    # Every number is its own entry, so a reader may skip `parse` for numbers.
    takes_numbers_as_sent: bool = False

    def __init__(self, column: Column) -> None:
        self.column = column
        self._gap_words = {marker.strip().lower() for marker in column.missing}

    @property
    def is_plain_number(self) -> bool:
        """Whether a library's parser of floats gives the entry for a value that is written as a bare number."""
        return self.is_quantity and self.takes_numbers_as_sent

    @property
    def known_texts(self) -> Mapping[Any, float]:
        """The entries of some texts, so that a reader in a hurry may look there before it calls `parse`."""
        return {}

    def parse(self, value: object) -> float:
        """The entry for a value. It never raises: a blank is BLANK, and what cannot be read is one of `faults`."""
        if isinstance(value, str):
            return self.parse_text(value)
        if value is None:
            return BLANK
        if isinstance(value, bool):
            return self.parse_text("true" if value else "false")
        if isinstance(value, float) and math.isnan(value):
            return faults.NOT_A_NUMBER  # JSON has none. Formats that have make it a blank before it comes here.
        if isinstance(value, int | float | Decimal):
            return self.parse_number(value)
        return faults.NO_VALUE

    @abstractmethod
    def parse_text(self, text: str) -> float:
        """The entry for a text."""

    def parse_number(self, number: float | Decimal) -> float:
        """The entry for a number other than NaN."""
        return float(number) if -MAX_MAGNITUDE <= number <= MAX_MAGNITUDE else INVALID

    def parse_numbers(self, numbers: Floats) -> Floats:
        """The entries for an array of numbers, in which NaN is a blank. Each distinct number is parsed once."""
        if self.takes_numbers_as_sent:
            return numbers
        distinct, positions = np.unique(numbers, return_inverse=True)
        entries = [BLANK if math.isnan(number) else self.parse_number(number) for number in distinct.tolist()]
        return np.array(entries, np.float64)[positions]

    def parse_moments(self, seconds: Floats) -> Floats:
        """The entries for a table's own dates or times, as seconds from 1970. NaN is a blank."""
        return np.where(np.isnan(seconds), BLANK, faults.NO_VALUE)

    @abstractmethod
    def value(self, entry: float) -> float | bool | str:
        """The value that a caller would send for an entry."""

    @property
    def choices(self) -> tuple[float, ...]:
        """The only entries that are allowed. If there are none, any entry within the column's bounds is."""
        return self.column.choices

    @property
    def labels(self) -> tuple[str, ...]:
        """A name for each of the entries 0, 1, 2 and so on, where entries have names."""
        return ()

    @property
    def public_labels(self) -> tuple[str, ...]:
        """The labels that a route, a page or a report may show."""
        return self.labels

    def shown(self, entry: float) -> str | None:
        """An entry in words, unless it must not be shown."""
        return self.labels[int(entry)] if self.labels else f"{entry:.12g}"

    @abstractmethod
    def allowed(self) -> str:
        """What a value must be, in words that finish the sentence "Must be ..."."""

    def complaint(self, entry: float) -> str:
        """Why an entry is refused."""
        if math.isnan(entry):
            return f"Must be {self._expected()}, and cannot be blank or null."
        if entry in faults.CAUSES:
            return f"Must be {self._expected()}, {faults.CAUSES[entry]}"
        return f"Must be {self.allowed()}."

    def _expected(self) -> str:
        """As `allowed`, for a value whose fault is not its size."""
        return self.allowed()

    @abstractmethod
    def json_schema(self) -> dict[str, Any]:
        """The JSON schema of a value that is not blank."""

    def known(self, entries: Floats) -> Floats:
        """The entries that can be learnt from."""
        return entries[~np.isnan(entries)]

    def span(self, known: Floats) -> tuple[float, float]:
        """The lowest and highest entries that are not out of range, once training has seen these."""
        return known.min(), known.max()

    def typical(self, known: Floats) -> float:
        """The entry that best stands for these: by default the commonest."""
        entries, counts = np.unique(known, return_counts=True)
        return float(entries[counts.argmax()])

    def fill(self, typical: float) -> float:
        """The entry that takes the place of a blank."""
        return typical

    def counts(self, known: Floats) -> tuple[int, ...]:
        """How many of these entries each label has, for a kind whose labels come from the table."""
        return ()

    @abstractmethod
    def describe_span(self, low: float, high: float) -> str:
        """What training saw, in words."""
