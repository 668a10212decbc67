"""What every kind of column must be able to do."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from rowcast.models.arrays import BLANK, INVALID, MAX_MAGNITUDE, Floats

if TYPE_CHECKING:
    from rowcast.models.columns.column import Column


class ColumnType(ABC):
    """How the values of one column are read, checked, summed up and described.

    There is a subclass for each kind of column. A *value* is what a caller sends or a table holds. An *entry*
    is the float that stands for it in the matrix of rows.
    """

    plural: ClassVar[str]  # What training calls the columns of this kind when it lists them.
    tensor_datatype: ClassVar[str]  # Its name in the Open Inference Protocol.
    is_quantity: ClassVar[bool] = False  # Values lie on a scale, and may have decimal marks and currency signs.
    is_coded: ClassVar[bool] = False  # An entry is the index of a label, so arithmetic on it means nothing.

    def __init__(self, column: "Column") -> None:
        self.column = column

    def parse(self, value: object) -> float:
        """The entry for a value. It never raises: a blank is BLANK, and what cannot be read is INVALID."""
        if isinstance(value, str):
            return self.parse_text(value)
        if value is None:
            return BLANK
        if isinstance(value, bool):
            return self.parse_text("true" if value else "false")
        if isinstance(value, int | float) and abs(value) <= MAX_MAGNITUDE:
            return self.parse_number(value)
        return INVALID

    @abstractmethod
    def parse_text(self, text: str) -> float:
        """The entry for a text."""

    def parse_number(self, number: float) -> float:
        """The entry for a finite number."""
        return float(number)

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

    @abstractmethod
    def allowed(self) -> str:
        """What a value must be, in words that finish the sentence "Must be ..."."""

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

    def counts(self, known: Floats) -> tuple[int, ...]:
        """How many of these entries each label has, for a kind whose labels come from the table."""
        return ()

    @abstractmethod
    def describe_span(self, low: float, high: float) -> str:
        """What training saw, in words."""
