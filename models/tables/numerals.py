"""Numbers as spreadsheets write them: decimal commas, grouped thousands and currency signs.

A file's own numbers show its decimal mark. Where they do not, `1,234` is refused rather than guessed.
"""

import re
from collections.abc import Sequence

import polars as pl

AMBIGUOUS = "ambiguous"  # What `plain` gives for a number that could be read in two ways. No column can read it.

_COULD_BE_EITHER = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_CURRENCY = "$€£¥ \u00a0"


def _pattern(mark: str, group: str) -> str:
    """A number with this decimal mark, whose thousands may be parted by `group`, a space or an apostrophe."""
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group} '\u2019\u00a0\u202f][0-9]{{3}})+"
    return rf"[+-]?(?:{grouped}|[0-9]*)(?:[{mark}][0-9]+)?(?:[eE][+-]?[0-9]+)?"


_PATTERN_BY_MARK = {
    ".": _pattern(".", group=","),
    ",": _pattern(",", group="."),
}


def decimal_mark(columns: Sequence[pl.Series]) -> str | None:
    """The mark that these text columns use, if some cell makes sense with it alone, and none with the other alone."""
    cells = pl.concat(columns)
    marked = cells.filter(cells.str.contains("[.,]")).str.strip_chars(_CURRENCY)
    fits_point = marked.str.contains(f"^{_PATTERN_BY_MARK['.']}$")
    fits_comma = marked.str.contains(f"^{_PATTERN_BY_MARK[',']}$")
    shows_point = (fits_point & ~fits_comma).any()
    shows_comma = (fits_comma & ~fits_point).any()
    if shows_point == shows_comma:
        return None
    return "." if shows_point else ","


def is_ambiguous(cell: str) -> bool:
    return re.fullmatch(_COULD_BE_EITHER, _without_currency(cell)) is not None


def plain(cell: str, mark: str | None) -> str:
    """The number in the spelling that JSON would use. Other text is given back as it is."""
    bare = _without_currency(cell)
    if is_ambiguous(bare):
        if mark and mark in bare:
            return bare.replace(",", ".")
        return AMBIGUOUS
    if re.search("[0-9]", bare):
        for own_mark, pattern in _PATTERN_BY_MARK.items():
            if re.fullmatch(pattern, bare):
                ungrouped = re.sub(f"[^0-9eE+{own_mark}-]", "", bare)
                return ungrouped.replace(",", ".")
    return cell


def _without_currency(cell: str) -> str:
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    text = re.sub(r"^([+-]?)[$€£¥] ?", r"\1", text)
    return text.rstrip(_CURRENCY)
