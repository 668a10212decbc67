"""What a user says about a file, and what is found out while it is read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import polars as pl

from rowcast.models.errors import RefusedError
from rowcast.models.notes import Note, counted


@dataclass(frozen=True)
class FileOptions:
    """Each is the command-line option that has its name. None leaves it to the file."""

    encoding: str | None = None
    sheet: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise RefusedError("--decimal must be a point or a comma.")


NO_OPTIONS = FileOptions()

# It takes some columns, and the position of each in the table.
Retype = Callable[[dict[str, pl.Series], Mapping[str, int]], dict[str, pl.Series]]


@dataclass
class Reading:
    """One pass over one source. All its blocks share it, so it is complete once the last has been read.

    Attributes:
        assumptions: Such as which sheet or encoding was taken.
        repeated_headers: The rows that were skipped because they repeat the header.
        empty_rows: The empty rows that were skipped and have data after them. Those at the end move no answer.
        with_types: Gives columns the types that the source has for them, if they were read as text all the same.
    """

    options: FileOptions = NO_OPTIONS
    assumptions: list[Note] = field(default_factory=list)
    repeated_headers: int = 0
    empty_rows: int = 0
    with_types: Retype = lambda columns, positions: columns
    _empty_since_data: int = 0

    def pass_empty_rows(self, count: int) -> None:
        self._empty_since_data += count

    def pass_data(self) -> None:
        self.empty_rows += self._empty_since_data
        self._empty_since_data = 0

    @property
    def skipped_rows(self) -> int:
        return self.repeated_headers + self.empty_rows

    def notes(self) -> list[Note]:
        notes = list(self.assumptions)
        if self.repeated_headers:
            notes.append(Note(f"Skipped {counted(self.repeated_headers, 'repeated header')}."))
        return notes
