"""Checks the sizes that an Arrow stream declares, before polars allocates memory on their word.

A stream is a series of messages: a marker, a length, a FlatBuffers `Message`, then that message's buffers.
The field numbers below are those of Message.fbs in the Arrow format.
"""

import struct

from app.formats.base import too_many_rows
from models.errors import InvalidInputError

_MARKER = b"\xff\xff\xff\xff"
_DICTIONARY_BATCH, _RECORD_BATCH = 2, 3


class _FlatTable:
    def __init__(self, data: memoryview, reference: int) -> None:
        self._data = data
        self._start = reference + self._read("<I", reference)

    def _read(self, layout: str, position: int) -> int:
        if position < 0:
            raise ValueError
        value: int = struct.unpack_from(layout, self._data, position)[0]
        return value

    def position(self, field: int) -> int:
        """Where a field is, or 0 if it is absent."""
        index = self._start - self._read("<i", self._start)
        entry = 4 + 2 * field
        offset = self._read("<H", index + entry) if entry < self._read("<H", index) else 0
        return offset and self._start + offset

    def number(self, field: int, layout: str = "<Q") -> int:
        return (position := self.position(field)) and self._read(layout, position)

    def table(self, field: int) -> "_FlatTable":
        return _FlatTable(self._data, self.position(field) or -1)

    def vector(self, field: int, layout: str) -> list[tuple[int, ...]]:
        if not (position := self.position(field)):
            return []
        start = position + self._read("<I", position)
        size = struct.calcsize(layout) * self._read("<I", start)
        return list(struct.iter_unpack(layout, self._data[start + 4 : start + 4 + size]))


def check_arrow(body: bytes, max_rows: int) -> None:
    try:
        _check(memoryview(body), max_rows)
    except (ValueError, struct.error):
        raise InvalidInputError(
            "The body is not a whole Arrow IPC stream. Send the streaming format, not the file (Feather) format."
        ) from None


def _check(body: memoryview, max_rows: int) -> None:
    position = rows = 0
    while position < len(body) or not position:
        marker, length = struct.unpack_from("<4sI", body, position)
        if marker != _MARKER:
            raise ValueError
        if length == 0:
            if position + 8 < len(body):  # A second stream would be ignored silently.
                raise ValueError
            return
        message = _FlatTable(body[position + 8 : position + 8 + length], 0)
        kind, size = message.number(1, "<B"), message.number(3)
        position += 8 + length + size
        if position > len(body):
            raise ValueError
        if kind in (_DICTIONARY_BATCH, _RECORD_BATCH):
            batch = message.table(2) if kind == _RECORD_BATCH else message.table(2).table(1)
            if batch.position(3):
                raise InvalidInputError("Send Arrow without compression inside; Content-Encoding: gzip works.")
            rows += batch.number(0) if kind == _RECORD_BATCH else 0
            if rows > max_rows:
                raise too_many_rows(max_rows)
            lengths = [batch.number(0), *(length for length, _ in batch.vector(1, "<QQ"))]
            buffers = batch.vector(2, "<QQ")
            if (
                max(lengths) > 8 * len(body)  # Even a boolean takes a bit.
                or any(offset + length > size for offset, length in buffers)
                or sum(length for _, length in buffers) > size
                or any(count > len(buffers) for (count,) in batch.vector(4, "<Q"))
            ):
                raise ValueError
