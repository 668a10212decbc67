"""Every error that a user can cause. Each owns its HTTP status; the command line prints its text."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

MAX_PROBLEMS = 20


class RowcastError(Exception):
    """Something that rowcast was asked cannot be done. The message says why, and what to do about it."""

    status = 500


@dataclass(frozen=True)
class Problem:
    """One thing to change in the input.

    Attributes:
        message: What is required. It never quotes a value, so it is safe to send and to log.
        type: A word for the kind of fault, as in FastAPI's errors.
        row: The row's index, from 0.
        column: The feature or parameter.
        place: Where a person would look, such as "line 7".
        line: The line of the file or body, if it is text, or the row of its worksheet.
        cell: The value as it was found. It is shown only to the person who owns the table.
        part: The part of the request: "body" or "query".
    """

    message: str
    type: str = "value_error"
    row: int | None = None
    column: str | None = None
    place: str | None = None
    line: int | None = None
    cell: str | None = None
    part: str = "body"

    def __str__(self) -> str:
        where = []
        if self.place:
            where.append(self.place)
        if self.column:
            where.append(f"column {self.column!r}")
        if not where:
            return self.message
        found = f" (found {self.cell[:40]!r})" if self.cell else ""
        return f"{', '.join(where)}: {self.message}{found}"


def at_line(message: str, line: int) -> InvalidInputError:
    return InvalidInputError([Problem(message, place=f"line {line}", line=line)])


class InvalidInputError(RowcastError):
    """A request or table needs changing. `problems` holds the first MAX_PROBLEMS things that are wrong with it."""

    status = 422

    def __init__(self, problems: str | Iterable[Problem]) -> None:
        if isinstance(problems, str):
            problems = [Problem(problems)]
        self.problems = list(islice(problems, MAX_PROBLEMS))
        super().__init__("\n".join(map(str, self.problems)))


class NotFoundError(RowcastError):
    """There is no such model or version."""

    status = 404


class TooLargeError(RowcastError):
    """A request is past a limit on its bytes or rows."""

    status = 413


class UnsupportedEncodingError(RowcastError):
    """A body is packed in a way that cannot be unpacked."""

    status = 415


class UnauthorizedError(RowcastError):
    """The API key is missing or wrong."""

    status = 401


class StalledError(RowcastError):
    """A body stopped arriving, or came too slowly."""

    status = 408


class OverloadedError(RowcastError):
    """The server has no room for the request now, and may have in a moment."""

    status = 503


class DamagedVersionError(RowcastError):
    """A stored file is missing, altered, or of a format that this release cannot read."""


class RecipeError(RowcastError):
    """A recipe is wrong, or cannot be carried out on this data."""


class RefusedError(RowcastError):
    """A command cannot or should not do what it was asked."""


@contextmanager
def naming_file_errors() -> Iterator[None]:
    """Turns the operating system's errors into ours, with the file's name and the cause."""
    try:
        yield
    except OSError as error:
        message = f"{error.strerror or error}."
        if error.filename:
            message = f"{error.filename}: {message}"
        if isinstance(error, PermissionError):
            message += " Check who owns it, and whether it is read-only."
        raise RefusedError(message) from error
