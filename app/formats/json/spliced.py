"""Writes many predictions as JSON without making a Python object of each number.

orjson writes all the numbers as one flat array, row after row. Each of its commas then gives way to a *gap*: the
text that belongs between those two numbers, such as `,"price_low":`.
"""

from collections.abc import Buffer, Iterator, Mapping
from functools import reduce
from operator import add

import msgspec
import numpy as np
import orjson

from rowcast.models.answer import Answer, Coded, Explanation, Keyed
from rowcast.models.arrays import Floats

_encode = msgspec.json.Encoder().encode


def can_splice(answer: Answer) -> bool:
    """It takes a number in each row. An explanation is left out, since writing is a small part of its cost."""
    kinds = set(map(type, answer.values()))
    return kinds != {Coded} and Explanation not in kinds


def spliced(answer: Answer, rows: slice) -> list[Buffer]:
    """An object for each of these rows, with commas between them. Joining the parts is left to the last copy."""
    count = rows.stop - rows.start
    same = np.zeros(count, np.int64)
    numbers = []
    pieces_of_gaps: list[list[Coded]] = [[]]
    for piece in _pieces(answer, rows):
        if isinstance(piece, np.ndarray):
            numbers.append(piece)
            pieces_of_gaps.append([])
        else:
            pieces_of_gaps[-1].append(Coded(same, (piece,)) if isinstance(piece, bytes) else piece)
    head, *within_rows, tail = (reduce(_joined, pieces) for pieces in pieces_of_gaps)
    between_rows = reduce(_joined, [tail[:-1], Coded(same[1:], (b",",)), head[1:]])

    gaps = _row_after_row([*within_rows, between_rows], count)
    matrix = np.empty((count, len(numbers)))
    for index, column in enumerate(numbers):
        matrix[:, index] = column
    array = orjson.dumps(matrix.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
    text = array.replace(b",", b"%b") % gaps
    return [head.values[head.codes[0]], memoryview(text)[1:-1], tail.values[tail.codes[-1]]]


def _row_after_row(gaps: list[Coded], count: int) -> tuple[bytes, ...]:
    """The text that follows each number of `count` rows, except the very last."""
    texts = [gap.values[0] if len(gap.values) == 1 else b"" for gap in gaps] * count
    texts.pop()
    for index, gap in enumerate(gaps):
        if len(gap.values) > 1:
            texts[index :: len(gaps)] = gap.tolist()
    return tuple(texts)


def _pieces(fields: Mapping[str, object], rows: slice) -> Iterator[bytes | Coded | Floats]:
    """An object's text from left to right: what all rows share, what differs by their codes, and numbers."""
    before = b"{"
    for name, column in fields.items():
        yield b"%b%b:" % (before, _encode(name))
        before = b","
        if isinstance(column, Keyed):
            yield from _pieces(dict(zip(column.keys, column.numbers.T, strict=True)), rows)
        elif isinstance(column, Coded):
            yield _encoded(column[rows])
        elif isinstance(column, np.ndarray):
            yield column[rows]
    yield b"}"


def _encoded(column: Coded) -> Coded:
    """The same with JSON for its values. A long answer may have far more values than one block of it has rows."""
    if len(column.values) <= len(column.codes):
        return Coded(column.codes, tuple(map(_encode, column.values)))
    texts = [_encode(column.values[code]) for code in column.codes.tolist()]
    return Coded(np.arange(len(texts)), tuple(texts))


def _joined(left: Coded, right: Coded) -> Coded:
    """In each row, one text followed by the other."""
    if len(left.values) == 1:
        return Coded(right.codes, tuple([left.values[0] + text for text in right.values]))
    if len(right.values) == 1:
        return Coded(left.codes, tuple([text + right.values[0] for text in left.values]))
    return Coded(np.arange(len(left.codes)), tuple(map(add, left.tolist(), right.tolist(), strict=True)))
