"""Numbers as spreadsheets write them: decimal commas, grouped thousands and currency signs.

A file's own numbers show its decimal mark. Where they do not, `1,234` is refused rather than guessed.
"""

import re
from collections.abc import Sequence

import polars as pl

_AMBIGUOUS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_CURRENCY = "$€£¥ \u00a0"


def _pattern(mark: str, group: str) -> str:
    whole = rf"[1-9][0-9]{{0,2}}(?:[{group} '\u2019\u00a0\u202f][0-9]{{3}})+|[0-9]*"
    return rf"[+-]?(?:{whole})(?:[{mark}][0-9]+)?(?:[eE][+-]?[0-9]+)?"


_STYLES = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def decimal_mark(columns: Sequence[pl.Series]) -> str | None:
    """The mark that these text columns use, if some cell makes sense with it alone, and none with the other alone."""
    cells = pl.concat(columns)
    cells = cells.filter(cells.str.contains("[.,]")).str.strip_chars(_CURRENCY)
    point, comma = (cells.str.contains(f"^{_STYLES[mark]}$") for mark in ".,")
    shown = [mark for mark, alone in ((".", point & ~comma), (",", comma & ~point)) if alone.any()]
    return shown[0] if len(shown) == 1 else None


def _bare(cell: str) -> str:
    return re.sub(r"^([+-]?)[$€£¥] ?", r"\1", cell.strip().replace("\u2212", "-")).rstrip(_CURRENCY)


def is_ambiguous(cell: str) -> bool:
    return re.fullmatch(_AMBIGUOUS, _bare(cell)) is not None


def plain(cell: str, mark: str | None) -> str:
    """The number in the spelling that JSON would use. Other text, and an ambiguous number, stays unreadable."""
    bare = _bare(cell)
    if is_ambiguous(bare):
        return bare.replace(",", ".") if mark and mark in bare else "ambiguous"
    for style, pattern in _STYLES.items():
        if re.search("[0-9]", bare) and re.fullmatch(pattern, bare):
            return re.sub(f"[^0-9eE+{style}-]", "", bare).replace(",", ".")
    return cell
