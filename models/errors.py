"""Every error that a user can cause. Each owns its HTTP status; the command line prints its text."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

MAX_PROBLEMS = 20


class RowcastError(Exception):
    status = 500


@dataclass(frozen=True)
class Problem:
    """One thing to change in the input. `message` never quotes a value; `cell` may, on a terminal."""

    message: str
    type: str = "value_error"
    row: int | None = None
    column: str | None = None
    place: str | None = None  # As a person would find it: "line 7".
    cell: str | None = None
    part: str = "body"

    def __str__(self) -> str:
        where = ", ".join(filter(None, [self.place, self.column and f"column {self.column!r}"]))
        found = f" (found {self.cell[:40]!r})" if self.cell else ""
        return f"{where}: {self.message}{found}" if where else self.message


class InvalidInputError(RowcastError):
    status = 422

    def __init__(self, problems: str | Iterable[Problem]) -> None:
        self.problems = [Problem(problems)] if isinstance(problems, str) else [*islice(problems, MAX_PROBLEMS)]
        super().__init__("\n".join(map(str, self.problems)))


class NotFoundError(RowcastError):
    status = 404


class TooLargeError(RowcastError):
    status = 413


class UnauthorizedError(RowcastError):
    status = 401


class StalledError(RowcastError):
    status = 408


class OverloadedError(RowcastError):
    status = 503


class DamagedVersionError(RowcastError):
    """A stored file is missing, altered, or of a format that this release cannot read."""


class RecipeError(RowcastError):
    """A recipe is wrong, or cannot be carried out on this data."""


class RefusedError(RowcastError):
    """A command cannot or should not do what it was asked."""
