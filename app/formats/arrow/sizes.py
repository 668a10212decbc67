"""Checks the sizes that an Arrow stream declares, before polars allocates memory on their word.

A stream is a series of messages: a marker, a length, a FlatBuffers `Message`, then that message's buffers.
The field and type numbers below are those of Message.fbs and Schema.fbs in the Arrow format.
"""

import struct
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from rowcast.app.formats.arrow.flatbuffers import FlatTable
from rowcast.app.formats.base import body_too_large, too_many_rows
from rowcast.app.settings import Settings
from rowcast.models.errors import InvalidInputError, TooLargeError

_MARKER = b"\xff\xff\xff\xff"
_SCHEMA, _DICTIONARY_BATCH, _RECORD_BATCH = 1, 2, 3
_INT, _DECIMAL, _TIMESTAMP, _FIXED_BINARY = 2, 7, 10, 15
_VIEWS, _NESTED = (23, 24), (12, 13, 16, 17, 21)
# The types that polars reads, and how many buffers an array of each has.
_BUFFERS = {1: 0, 13: 1, 16: 1} | dict.fromkeys((4, 5, 19, 20), 3)
_BUFFERS |= dict.fromkeys((2, 3, 6, 7, 8, 9, 10, 12, 15, 17, 18, 21, *_VIEWS), 2)

_MAX_FIELDS, _MAX_DEPTH = 20_000, 16
_MAX_ARRAYS = 300_000  # Polars spends some 400 bytes on each column of each batch, even an empty one.
_DICTIONARY_REREADS = 32  # It also goes over a column's whole dictionary for each batch.

_Layout = list[tuple[int, int | None]]  # For each array of a batch: its type, and the dictionary it refers to.


class _Schema:
    def __init__(self, message: bytes) -> None:
        # Parts of a message may refer to the same bytes, so that a short one unfolds to any size.
        self._bytes_left, self._fields_left = 4 * len(message), _MAX_FIELDS
        self.dictionaries: dict[int, _Layout] = {}
        schema = FlatTable(message).table(2)
        if schema.number(0, "<H"):
            raise InvalidInputError("Send Arrow in little-endian byte order.")
        self._metadata(schema, 2)
        self.layout = [array for field in schema.tables(1) for array in self._arrays(field, 0)]
        for name, uses in Counter(field.raw(0) for field in schema.tables(1)).most_common(1):
            if uses > 1:
                raise InvalidInputError(f"Two columns have the same name, {_shown(name)}; rename or remove one.")

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise ValueError

    def _metadata(self, table: FlatTable, field: int) -> None:
        for pair in table.tables(field):
            self._spend(64 + len(pair.span(0)) + len(pair.span(1)))
            if pair.raw(0) == b"ARROW:extension:name" and b"POLARS_" in pair.raw(1):  # Its values are pointers.
                raise InvalidInputError("Leave out columns of Python objects.")

    def _arrays(self, field: FlatTable, depth: int) -> _Layout:
        self._fields_left -= 1
        if self._fields_left < 0 or depth > _MAX_DEPTH:
            raise InvalidInputError("The table has too many columns, or nests them too deeply. Send flat columns.")
        kind, details = field.number(2, "<B"), field.table(3)
        self._spend(len(field.span(0)) + (len(details.span(1)) if kind == _TIMESTAMP else 0))
        self._metadata(field, 6)
        layout: _Layout = [(kind, None), *(a for child in field.tables(5) for a in self._arrays(child, depth + 1))]
        nests = kind in _NESTED
        if (
            kind not in _BUFFERS
            or (kind == _DECIMAL and details.number(2, "<I") > 128)
            or (field.has(4) and (nests or kind == _FIXED_BINARY))  # Each row would get its own copy.
        ):
            name = _shown(field.raw(0))
            raise InvalidInputError(f"The column {name} has an Arrow type that cannot be read. Cast or drop it.")
        if layout[1:] and not nests:
            raise ValueError
        if not field.has(4):
            return layout
        if self.dictionaries.setdefault(number := field.table(4).number(0), layout) != layout:
            raise ValueError
        return [(_INT, number)]


def _shown(name: bytes) -> str:
    return repr(name[:80].decode(errors="replace"))


_short_schema = lru_cache(maxsize=64)(_Schema)  # A caller sends the same one each time.


def check_arrow(body: bytes, settings: Settings) -> None:
    try:
        _check(body, settings.max_rows, settings.max_body_bytes)
    except (ValueError, LookupError, StopIteration, struct.error):
        raise InvalidInputError(
            "The body is not a whole Arrow IPC stream. Send the streaming format, not the file (Feather) format."
        ) from None


def _messages(body: bytes) -> Iterator[tuple[bytes, FlatTable, memoryview]]:
    """Each message as bytes and as a table, and its buffers."""
    position = 0
    while position < len(body):
        marker, length = struct.unpack_from("<4sI", body, position)
        if marker != _MARKER or (length == 0 and position + 8 < len(body)):  # A second stream would be ignored.
            raise ValueError
        if length == 0:
            return
        start = position + 8 + length
        message = FlatTable(raw := body[position + 8 : start])
        if (position := start + message.number(3)) > len(body):
            raise ValueError
        yield raw, message, memoryview(body)[start:position]


def _check(body: bytes, max_rows: int, max_bytes: int) -> None:
    messages = _messages(body)
    raw, message, data = next(messages)
    if message.number(1, "<B") != _SCHEMA or data:
        raise ValueError
    schema = _short_schema(raw) if len(raw) < 2**14 else _Schema(raw)
    dictionary_bytes: dict[int | None, int] = {None: 0}
    rows = arrays = size = reread = 0
    for _, message, data in messages:
        kind, batch, layout = message.number(1, "<B"), message.table(2), schema.layout
        if kind == _DICTIONARY_BATCH:
            number, batch = batch.number(0), batch.table(1)
            layout = schema.dictionaries[number]
        elif kind != _RECORD_BATCH:
            raise ValueError
        elif (rows := rows + batch.number(0)) > max_rows:
            raise too_many_rows(max_rows)
        if batch.has(3):  # What it unpacks to cannot be known beforehand: its offsets are compressed too.
            raise InvalidInputError("Send Arrow without compression inside; Content-Encoding: gzip works.")
        unpacked = _unpacked_size(batch, layout, data)
        if kind == _DICTIONARY_BATCH:
            dictionary_bytes[number] = unpacked + len(data)
        if (size := size + unpacked) > max_bytes:
            raise body_too_large(max_bytes)
        arrays += len(layout) + 1
        reread += sum(dictionary_bytes.get(number, 0) for _, number in layout)
        if arrays > _MAX_ARRAYS or reread > _DICTIONARY_REREADS * max_bytes:
            raise TooLargeError("The stream has too many batches. Send fewer and longer ones (combine_chunks).")


def _unpacked_size(batch: FlatTable, layout: _Layout, data: memoryview) -> int:
    """A byte a value, four a dictionary code, and the text of views. Nulls take no room, and views may overlap."""
    if len(batch.span(1, 16)) != len(layout) or len(batch.span(2, 16)) > 5 * _MAX_FIELDS:
        raise ValueError
    nodes, buffers = ([*struct.iter_unpack("<QQ", batch.raw(field, 16))] for field in (1, 2))
    if any(offset + length > len(data) for offset, length in buffers) or sum(n for _, n in buffers) > len(data):
        raise ValueError
    extras = struct.iter_unpack("<Q", batch.raw(4, 8))
    size = index = 0
    for (kind, dictionary), (length, nulls) in zip(layout, nodes, strict=True):
        if nulls > length:
            raise ValueError
        size += length if dictionary is None else 4 * length
        if kind in _VIEWS:
            offset, room = buffers[index + 1]
            views = np.frombuffer(data[offset : offset + room], "<u4", min(4 * length, room))
            size += int(views[::4].sum(dtype=np.int64))
            index += next(extras)[0]
        index += _BUFFERS[kind]
    if index != len(buffers) or batch.number(0) > size:
        raise ValueError
    return size
