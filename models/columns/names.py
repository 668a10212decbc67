"""How people's spellings of a heading become a column's name."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count

from rowcast.models.columns.column import Column

_LONGEST_NAME = 500  # Longer keys are not names, and are not worth folding.

# It matches a name's shapes. A word ends before a capital that starts another, as in SalePrice, userID and
# MSZoning, but not in pH.
_WORD = re.compile(r"[^ ]+?(?:(?=Aa)|(?<=aa)(?=A)|(?= )|$)")


def _shape(character: str) -> str:
    """`A` for a capital, `a` for other letters and their marks, `0` for digits, and a space for the rest."""
    category = unicodedata.category(character)
    if category == "Lu":
        return "A"
    if category[0] in "LM":
        return "a"
    if category[0] == "N":
        return "0"
    return " "


def snake_case(name: str) -> str:
    name = unicodedata.normalize("NFKC", name)
    shapes = "".join(map(_shape, name))
    words = [name[word.start() : word.end()] for word in _WORD.finditer(shapes)]
    return "_".join(words).lower()


def fold(name: str) -> str:
    """The name without case, spaces or punctuation."""
    return _fold(name[:_LONGEST_NAME])


@lru_cache(maxsize=4096)
def _fold(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).casefold()
    return "".join(character for character in name if _shape(character) != " ")


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that the name is most likely a slip for, if any is close."""
    by_folded = {fold(candidate): candidate for candidate in candidates}
    close = difflib.get_close_matches(fold(name), by_folded, n=1, cutoff=0.65)
    if not close:
        return None
    return by_folded[close[0]][:80]


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """A sentence that offers the nearest candidate, to append to a message. It is empty if none is close."""
    near = nearest(name, candidates)
    return f" Did you mean {near!r}?" if near else ""


def name_columns(header: Sequence[str]) -> list[Column]:
    """A column for each heading, with a snake_case name. Names that would collide are numbered."""
    names = [snake_case(heading) or "column" for heading in header]
    uses = Counter(map(fold, names))
    columns = []
    for heading, name in zip(header, names, strict=True):
        found_by_heading = uses[fold(name)] == 1 and fold(name) == fold(heading)
        if found_by_heading:
            columns.append(Column(name=name))
            continue
        candidates = (f"{name}_{number}" for number in count(1))
        numbered = next(candidate for candidate in candidates if fold(candidate) not in uses)
        uses[fold(numbered)] = 1
        columns.append(Column(name=numbered, aliases=(heading,), exact=True))
    return columns


def beside[T](columns: Iterable[tuple[str, T]], taken: Iterable[str]) -> dict[str, T]:
    """Input columns that are to stand beside others. A name that is taken becomes `input_<name>`, then numbered."""
    used = set(taken)
    named = {}
    renamings: Counter[str] = Counter()
    for name, column in columns:
        free = name
        while free in used:
            renamings[name] += 1
            free = f"input_{name}" if renamings[name] == 1 else f"input_{name}_{renamings[name]}"
        used.add(free)
        named[free] = column
    return named
