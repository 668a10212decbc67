"""How people's spellings of a column become, and find, a feature's name."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count, islice
from typing import TypeVar

from rowcast.models.columns.column import Column
from rowcast.models.errors import MAX_PROBLEMS, Problem

T = TypeVar("T")

_LONGEST_NAME = 500  # Longer keys are not names, and are not worth folding.


def _shape(character: str) -> str:
    """`A` for a capital, `a` for other letters and their marks, `0` for digits, a space for the rest."""
    category = unicodedata.category(character)
    return "A" if category == "Lu" else {"L": "a", "M": "a", "N": "0"}.get(category[0], " ")


def snake_case(name: str) -> str:
    name = unicodedata.normalize("NFKC", name)
    # A word ends before a capital that starts another: SalePrice, userID and MSZoning, but not pH.
    words = re.finditer(r"[^ ]+?(?:(?=Aa)|(?<=aa)(?=A)|(?= )|$)", "".join(map(_shape, name)))
    return "_".join(name[word.start() : word.end()] for word in words).lower()


def fold(name: str) -> str:
    """The name without case, spaces or punctuation."""
    return _fold(name[:_LONGEST_NAME])


@lru_cache(maxsize=4096)
def _fold(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).casefold()
    return "".join(character for character in name if _shape(character) != " ")


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """A sentence that offers the nearest candidate, or nothing."""
    near = _nearest(name, candidates)
    return f" Did you mean {near!r}?" if near else ""


def _nearest(name: str, candidates: Iterable[str]) -> str | None:
    folded = {fold(candidate): candidate for candidate in candidates}
    near = difflib.get_close_matches(fold(name), folded, n=1, cutoff=0.65)
    return folded[near[0]][:80] if near else None


def name_columns(header: Sequence[str]) -> list[Column]:
    """A distinct snake_case name for each heading. Those that would collide are numbered."""
    names = [snake_case(heading) or "column" for heading in header]
    uses = Counter(map(fold, names))
    columns = []
    for heading, name in zip(header, names, strict=True):
        if exact := uses[fold(name)] > 1 or fold(name) != fold(heading):
            numbered = (f"{name}_{number}" for number in count(1))
            name = next(candidate for candidate in numbered if fold(candidate) not in uses)
            uses[fold(name)] = 1
        columns.append(Column(name=name, aliases=(heading,) if exact else (), exact=exact))
    return columns


def beside(columns: Iterable[tuple[str, T]], taken: Iterable[str]) -> dict[str, T]:
    """Input columns to stand beside others, renamed `input_<name>` where they clash."""
    used, named = set(taken), {}
    for name, column in columns:
        while name in used:
            name = f"input_{name}"
        used.add(name)
        named[name] = column
    return named


class Matcher:
    """Finds columns among a row's keys or a table's headings."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self._exact = {alias: i for i, c in enumerate(columns) if c.exact for alias in c.aliases}
        self._exact |= {column.name: i for i, column in enumerate(columns)}
        self._folded = {fold(s): i for i, c in enumerate(columns) if not c.exact for s in (*c.aliases, c.name)}

    def claims(self, keys: Sequence[str]) -> dict[int, list[int]]:
        """For each column that is there, the positions of the keys that could be it."""
        claims = defaultdict(list)
        for position, key in enumerate(keys):
            index = self._exact.get(key)
            if index is not None or (index := self._folded.get(fold(key))) is not None:
                claims[index].append(position)
        return {
            index: [p for p in positions if keys[p] == self.columns[index].name] or positions
            for index, positions in claims.items()
        }

    def match(self, keys: Sequence[str]) -> tuple[list[int], list[Problem]]:
        """Each column's position among the keys, or -1 and a problem."""
        claims = self.claims(keys)
        found = [claims.get(index, []) for index in range(len(self.columns))]
        positions = [some[0] if len(some) == 1 else -1 for some in found]
        return positions, [*islice(self._problems(keys, found), MAX_PROBLEMS)] if -1 in positions else []

    def _problems(self, keys: Sequence[str], found: list[list[int]]) -> Iterator[Problem]:
        claimed = {position for some in found for position in some}
        spare = [key for position, key in enumerate(keys[:200]) if position not in claimed]
        missing = [column.name for column, some in zip(self.columns, found, strict=True) if not some]
        for column, some in zip(self.columns, found, strict=True):
            if len(some) > 1:
                both = " and ".join(repr(keys[position][:80]) for position in some[:2])
                yield Problem(f"Both {both} match it; keep one.", "ambiguous", column=column.name)
            elif not some:
                near = _nearest(column.name, spare)
                hint = f" Is {near!r} meant to be {column.name!r}?" * (_nearest(near or "", missing) == column.name)
                yield Problem(f"Required, but missing.{hint}", "missing", column=column.name)
