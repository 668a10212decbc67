"""Cuts a long JSON array into short ones, so that no call of a parser holds the GIL or builds objects for long.

Parsed whole, 32 MiB of small values takes seconds and most of a gigabyte.
"""

from collections.abc import Iterator

import numpy as np

from rowcast.models.errors import InvalidInputError

SLICE_BYTES = 2**20
_MAX_VALUES = 100_000  # In one element, which cannot be cut.

# The kinds of byte that give JSON its structure. All others are of kind 0.
_QUOTE = 1
_COMMA = 2
_OPEN = 3
_CLOSE = 4
_KINDS = {'"': _QUOTE, ",": _COMMA, "[": _OPEN, "{": _OPEN, "]": _CLOSE, "}": _CLOSE}
_TO_KINDS = bytes(_KINDS.get(chr(byte), 0) for byte in range(256))


def slices(text: bytes) -> Iterator[tuple[int, bytes]]:
    """Arrays of the same elements, each with its offset in the text. All are valid JSON only if the text is."""
    start = 0
    opening = b""  # After a cut, a bracket takes the place of the comma.
    size = SLICE_BYTES
    while start + size < len(text):
        window = opening + text[start : start + size]
        cut = _last_cut(window, start)
        if not cut:
            size += SLICE_BYTES
            continue
        offset = start - len(opening)
        yield offset, window[:cut] + b"]"
        start = offset + cut + 1
        opening = b"["
        size = SLICE_BYTES
    yield start - len(opening), opening + text[start:]


def _last_cut(window: bytes, start: int) -> int:
    """The position of the last comma between two of the outer array's elements, or 0."""
    if b"\\" in window:
        # An escaped quote ends no string. Escaped backslashes go first, as the quote after one does.
        window = window.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    kinds = np.frombuffer(window.translate(_TO_KINDS), np.uint8)
    in_string = np.logical_xor.accumulate(kinds == _QUOTE)
    places = np.flatnonzero((kinds > _QUOTE) & ~in_string)
    marks = kinds[places]
    depth_changes = (marks == _OPEN).view(np.int8) - (marks == _CLOSE).view(np.int8)
    depth = np.cumsum(depth_changes, dtype=np.int32)
    commas = places[(marks == _COMMA) & (depth == 1)]

    # A cut needs an element on each side. Otherwise a stray comma would pass as the edge of an empty array.
    end_of_elements = len(window.rstrip(b"], \t\r\n"))
    commas = commas[commas < end_of_elements]
    if len(commas) and window.lstrip().startswith(b"["):
        cut = int(commas[-1])
        if window[:cut].strip() != b"[":
            return cut
    if len(marks) > _MAX_VALUES:
        raise InvalidInputError(
            f"The row near byte {start:,} holds over {_MAX_VALUES:,} values, or is not closed. "
            'Send flat rows: from pandas, orient="records".'
        )
    return 0
