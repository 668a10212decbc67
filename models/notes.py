"""What rowcast tells a person about how their table was read."""

from collections.abc import Sequence
from typing import NamedTuple

_LISTED = 5


class Note(NamedTuple):
    """A decision or a finding.

    Attributes:
        text: What was decided, and the option that reverses it. A version keeps this, so it quotes no row.
        sample: Cells that show it. They go to the terminal alone.
    """

    text: str
    sample: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.sample}".rstrip()


def sample_of(cells: Sequence[str]) -> str:
    return f"(Such as {', '.join(repr(cell[:40]) for cell in cells[:3])}.)"


def listed(words: Sequence[str], most: int = _LISTED) -> str:
    """The first few, and how many more there are."""
    if len(words) <= most:
        return ", ".join(words)
    return f"{', '.join(words[:most])} and {len(words) - most:,} more"


def counted(count: int, thing: str) -> str:
    """`1 row`, or `2,000 rows`."""
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"
