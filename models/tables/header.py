"""A table's header: which row it is, whether it is sound, and where a column is in it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher, rivals
from rowcast.models.columns.names import suggestion
from rowcast.models.columns.spellings import NUMBER
from rowcast.models.errors import InvalidInputError, Problem

HEADER_SEARCH_LINES = 50
MAX_COLUMNS = 5_000


class HeaderScore(NamedTuple):
    """How much a row looks like the header. Scores compare by their first field, then by the next."""

    expected_names: int = 0
    words: int = 0
    filled_cells: int = 0


def header_score(cells: Sequence[str], expected: Matcher) -> HeaderScore:
    stripped = (cell.strip() for cell in cells[:MAX_COLUMNS])
    filled = [text for text in stripped if text]
    words = sum(not _is_number(text) for text in filled)
    return HeaderScore(len(expected.claims(filled)), words, len(filled))


def read_header(cells: Sequence[str], expected: Matcher, place: str, line: int | None = None) -> list[str]:
    """The headings, without the empty ones that a trailing separator makes."""
    header = [cell.strip() for cell in cells]
    while header and not header[-1]:
        header.pop()
    if not header:
        raise InvalidInputError("The table is empty: it needs a header row that names the columns.")
    if fault := _fault(header, expected):
        raise InvalidInputError([Problem(fault, place=place, line=line)])
    return header


def find_columns(header: Sequence[str], matcher: Matcher, line: int | None = None) -> list[int]:
    """The position of each of the matcher's columns. It is an error if any is missing or ambiguous."""
    positions, problems = matcher.match(header)
    if problems:
        raise InvalidInputError(replace(problem, place="header", line=line) for problem in problems)
    return positions


def find_named(header: Sequence[str], heading: str, option: str) -> int:
    """The position of the column that a user has named with an option, such as --keep."""
    positions = find_all_named(header, heading, option)
    if len(positions) > 1:
        raise InvalidInputError(f"{option} {heading!r}: {rivals(header, positions)}")
    return positions[0]


def find_all_named(header: Sequence[str], heading: str, option: str) -> list[int]:
    """As `find_named`, where a heading that is repeated exactly means all of its columns."""
    matcher = Matcher([Column(name=heading.strip())])
    found = matcher.claims(header).get(0, [])
    if len({header[position] for position in found}) == 1:
        return found
    fault = "matches several columns; write it exactly." if found else f"is not a column.{suggestion(heading, header)}"
    columns = ", ".join(repr(name[:40]) for name in header[:50])
    raise InvalidInputError(f"{option} {heading!r} {fault} The columns are: {columns}.")


def _fault(header: list[str], expected: Matcher) -> str | None:
    if len(header) > MAX_COLUMNS:
        return f"A table may have at most {MAX_COLUMNS:,} columns."
    if any(map(_is_number, header)) and not expected.claims(header):
        names = ", ".join(column.name for column in expected.columns)
        return f"There is no header row that names {names}. Add one, or check its spelling."
    return None


def _is_number(text: str) -> bool:
    return NUMBER.fullmatch(text.replace(",", ".")) is not None
