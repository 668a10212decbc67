"""Reads a long array of uniform rows: they hold only numbers and nulls, and differ in nothing else.

Most of a JSON parser's time goes into making a Python object of each number. Without their skeleton, such rows are
one flat array, which simdjson reads straight into a matrix.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
import simdjson

from rowcast.app.formats.json.skeleton import Skeleton
from rowcast.models.arrays import Floats

FEWEST_BYTES = 48 * 1024  # A shorter body would not earn back the calls of numpy.
_BLOCK_BYTES = 256 * 1024  # A block is passed over many times, so it should stay in the processor's cache.
_FEW_SLICES = 3  # Each slice of simdjson's array walks through all of it, so for more a list is quicker.

_SPACE = rb"[ \t\r\n]*+"
_OPENING = re.compile(rb"%b\[%b(?P<row>\{[^}]{1,65536}+\})(?P<gap>%b,%b)\{" % (_SPACE, _SPACE, _SPACE, _SPACE))
_CLOSING = re.compile(rb"\}%b\]%b" % (_SPACE, _SPACE))
_decode_row = msgspec.json.Decoder(dict[str, int | float | None]).decode


class Values(NamedTuple):
    matrix: Floats  # (rows, keys), with NaN for null.
    cells: list[list[object]]  # The values of some keys as they came: whole numbers keep their type and their digits.


@dataclass(slots=True)
class UniformRows:
    """A body whose first row is of the right kind. The others may yet turn out not to be."""

    body: bytes
    first_row: dict[str, int | float | None]
    skeleton: Skeleton
    gap: bytes  # What stands between two rows.
    start: int  # Of the first row.
    end: int  # Of the last row.

    def read(self, as_cells: Sequence[int]) -> Values | None:
        """None if a row differs or is no valid JSON. `as_cells` has the positions of the keys that are wanted so."""
        width = len(self.first_row)
        blocks = []
        cells: list[list[object]] = [[] for _ in as_cells]
        try:
            for rows in self._blocks():
                flat, count = self.skeleton.flat_array(rows)
                array: Any = simdjson.Parser().parse(flat)
                blocks.append(_numbers(array).reshape(count, width))
                if len(as_cells) > _FEW_SLICES:
                    array = array.as_list()
                for column, position in zip(cells, as_cells, strict=True):
                    column += array[position::width]
        except ValueError:
            return None
        return Values(blocks[0] if len(blocks) == 1 else np.concatenate(blocks), cells)

    def _blocks(self) -> Iterator[bytes]:
        """Some whole rows at a time."""
        start = self.start
        while start + _BLOCK_BYTES < self.end:
            end = self.body.rindex(b"}" + self.gap, start, start + _BLOCK_BYTES) + 1
            yield self.body[start:end]
            start = end + len(self.gap)
        yield self.body[start : self.end]


def find_uniform_rows(body: bytes) -> UniformRows | None:
    """None unless the body is an array whose first row holds only numbers and nulls."""
    opening = _OPENING.match(body)
    if opening is None:
        return None
    row, gap = opening.groups()
    try:
        first_row = _decode_row(row)
    except ValueError:
        return None
    # With just one colon for each key, no key holds a colon or comes twice.
    if not first_row or row.count(b":") != len(first_row):
        return None
    last_brace = body.rfind(b"}")
    if not _CLOSING.fullmatch(body, last_brace):
        return None
    return UniformRows(body, first_row, Skeleton(row, gap), gap, opening.start("row"), last_brace + 1)


def _numbers(array: simdjson.Array) -> Floats:
    try:
        return np.frombuffer(array.as_buffer(of_type="d"))
    except TypeError:  # simdjson puts no null in a buffer.
        return np.array(array.as_list(), np.float64)
