"""Cuts a long JSON array into short ones, so that no call of a parser holds the GIL or builds objects for long.

Parsed whole, 32 MiB of small values takes seconds and most of a gigabyte.
"""

from collections.abc import Iterator

import numpy as np

from rowcast.models.errors import InvalidInputError

SLICE_BYTES = 2**20
_MAX_VALUES = 100_000  # In one element, which cannot be cut.

_QUOTE, _COMMA, _OPEN, _CLOSE = 1, 2, 3, 4
_KINDS = dict(zip(b'",[{]}', (_QUOTE, _COMMA, _OPEN, _OPEN, _CLOSE, _CLOSE), strict=True))
_TO_KINDS = bytes(_KINDS.get(byte, 0) for byte in range(256))


def slices(text: bytes) -> Iterator[tuple[int, bytes]]:
    """Arrays of the same elements, each with its offset. All are valid JSON only if the text is."""
    start, opening, size = 0, b"", SLICE_BYTES
    while start + size < len(text):
        window = opening + text[start : start + size]
        cut = _last_cut(window, start)
        if cut:
            yield start - len(opening), window[:cut] + b"]"
            start, opening, size = start - len(opening) + cut + 1, b"[", SLICE_BYTES
        else:
            size += SLICE_BYTES
    yield start - len(opening), opening + text[start:]


def _last_cut(window: bytes, start: int) -> int:
    """The last comma between two of the outer array's elements, or 0."""
    if b"\\" in window:
        window = window.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    kinds = np.frombuffer(window.translate(_TO_KINDS), np.uint8)
    places = np.flatnonzero((kinds > _QUOTE) & ~np.logical_xor.accumulate(kinds == _QUOTE))  # Outside strings.
    marks = kinds[places]
    depth = np.cumsum((marks == _OPEN).view(np.int8) - (marks == _CLOSE).view(np.int8), dtype=np.int32)
    commas = places[(marks == _COMMA) & (depth == 1)]
    # With an element on each side, or a stray comma would pass as the edge of an empty array.
    commas = commas[commas < len(window.rstrip(b"], \t\r\n"))]
    if len(commas) and window.lstrip().startswith(b"[") and window[: commas[-1]].strip() != b"[":
        return int(commas[-1])
    if len(marks) > _MAX_VALUES:
        raise InvalidInputError(
            f"The row near byte {start:,} holds over {_MAX_VALUES:,} values, or is not closed. Send flat rows."
        )
    return 0
