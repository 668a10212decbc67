"""Finds columns among a row's keys or a table's headings."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import islice

from rowcast.models.columns.column import Column
from rowcast.models.columns.names import fold, nearest
from rowcast.models.errors import MAX_PROBLEMS, Problem

_MAX_HINT_KEYS = 200  # Comparing a missing name with every key of a huge row would take too long.


class Matcher:
    """Matches keys to columns by name or alias, whatever their case, spaces and punctuation.

    A key that is exactly a column's name wins over keys that only resemble it.
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self._exact: dict[str, int] = {}
        self._folded: dict[str, int] = {}
        for index, column in enumerate(columns):
            if column.exact:
                self._exact |= dict.fromkeys(column.aliases, index)
            else:
                self._folded |= dict.fromkeys(map(fold, (*column.aliases, column.name)), index)
        # Names come last, so that one column's alias never takes another column's name.
        self._exact |= {column.name: index for index, column in enumerate(columns)}

    def claims(self, keys: Sequence[str]) -> dict[int, list[int]]:
        """For the index of each column that is there, the positions of the keys that could be it."""
        claims = defaultdict(list)
        for position, key in enumerate(keys):
            index = self._exact.get(key)
            if index is None:
                index = self._folded.get(fold(key))
            if index is not None:
                claims[index].append(position)
        for index, positions in claims.items():
            if len(positions) > 1:
                name = self.columns[index].name
                named_exactly = [position for position in positions if keys[position] == name]
                claims[index] = named_exactly or positions
        return dict(claims)

    def match(self, keys: Sequence[str], omissible: Container[int] = ()) -> tuple[list[int], list[Problem]]:
        """Each column's position among the keys. One that is missing or ambiguous gets -1 and a problem.

        It is no problem that an `omissible` column is missing, unless another key looks like a slip for it.
        """
        claims = self.claims(keys)
        candidates = [claims.get(index, []) for index in range(len(self.columns))]
        positions = [found[0] if len(found) == 1 else -1 for found in candidates]
        if -1 not in positions:
            return positions, []
        return positions, list(islice(self._problems(keys, candidates, omissible), MAX_PROBLEMS))

    def _problems(
        self, keys: Sequence[str], candidates: list[list[int]], omissible: Container[int]
    ) -> Iterator[Problem]:
        claimed = {position for found in candidates for position in found}
        spare = [key for position, key in enumerate(keys[:_MAX_HINT_KEYS]) if position not in claimed]
        missing = [column.name for column, found in zip(self.columns, candidates, strict=True) if not found]
        for index, (column, found) in enumerate(zip(self.columns, candidates, strict=True)):
            if len(found) > 1:
                yield Problem(rivals(keys, found), "ambiguous", column=column.name)
            elif not found:
                hint = _hint(column.name, spare, missing)
                if index not in omissible:
                    yield Problem(f"Required, but missing.{hint}", "missing", column=column.name)
                elif hint:
                    yield Problem(f"Missing.{hint} If not, send null for it.", "missing", column=column.name)


def rivals(keys: Sequence[str], positions: Sequence[int]) -> str:
    """Says that two keys could be one column."""
    first, second = (keys[position][:80] for position in positions[:2])
    if first != second:
        return f"Both {first!r} and {second!r} match it; keep one."
    numbers = f"{positions[0] + 1} and {positions[1] + 1}"
    return f"Columns {numbers} have the same name, {first!r}; rename or remove a duplicate."


def _hint(name: str, spare: list[str], missing: list[str]) -> str:
    """Points to a spare key that resembles the name, unless it resembles another missing name more."""
    near = nearest(name, spare)
    if near and nearest(near, missing) == name:
        return f" Is {near!r} meant to be {name!r}?"
    return ""
