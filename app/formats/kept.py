"""Finds the input columns that a request asks to have carried into its answer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError, Problem

if TYPE_CHECKING:
    from rowcast.models.tables.table import Table


def find_kept(keep: Sequence[str], keys: Sequence[str]) -> tuple[list[int], list[Problem]]:
    """Where the columns to keep are among a row's keys or a table's headings, or else why one is not there."""
    positions: list[int] = []
    for name in keep:
        (position,), problems = Matcher([Column(name=name)]).match(keys)
        if problems:
            return [], problems
        # If one column could be kept under a thousand spellings, a short request could get an answer of any size.
        if position in positions:
            message = f"The column {keys[position][:80]!r} is named twice; keep it once."
            raise InvalidInputError([Problem(message, column="keep", part="query")])
        positions.append(position)
    return positions, []


def kept_positions(keep: Sequence[str], table: Table) -> dict[str, int]:
    """`find_kept` for a table, which is refused whole if it lacks one."""
    positions, problems = find_kept(keep, table.header)
    if problems:
        raise InvalidInputError(replace(problem, place="header", line=table.header_line) for problem in problems)
    return dict(zip(keep, positions, strict=True))
