"""Checks the sizes that an Arrow stream declares, before polars allocates memory on their word.

A stream is a series of messages: a marker, a length, a FlatBuffers `Message`, and then that message's buffers.
The numbers of fields and kinds are those of Message.fbs in the Arrow format.
"""

import struct
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from rowcast.app.formats.arrow.schema import MAX_FIELDS, MESSAGE_HEADER, Array, Schema
from rowcast.app.formats.base import BodyLimits, body_too_large, too_many_rows
from rowcast.models.errors import InvalidInputError, TooLargeError
from rowcast.models.tables.columnar.flatbuffers import FlatTable

_MARKER = b"\xff\xff\xff\xff"

# The kinds of message.
_SCHEMA = 1
_DICTIONARY_BATCH = 2
_RECORD_BATCH = 3

# The fields of the FlatBuffers tables that are read here.
_MESSAGE_KIND = 1
_MESSAGE_BODY_LENGTH = 3
_DICTIONARY_ID = 0
_DICTIONARY_DATA = 1
_BATCH_ROWS = 0
_BATCH_NODES = 1
_BATCH_BUFFERS = 2
_BATCH_COMPRESSION = 3
_BATCH_VIEW_BUFFER_COUNTS = 4

# A node is an array's length and its number of nulls, and a buffer is an offset and a length.
_PAIR = struct.Struct("<QQ")

_MAX_ARRAYS = 300_000  # polars spends some 400 bytes on each column of each batch, even an empty one.
_DICTIONARY_REREADS = 32  # It also goes over a column's whole dictionary for each batch.
_SHORT_SCHEMA_BYTES = 2**14

_short_schema = lru_cache(maxsize=64)(Schema)  # A caller sends the same schema each time.


def check_arrow(body: bytes, limits: BodyLimits) -> None:
    """Raises InvalidInputError or TooLargeError, unless polars can read the stream within the limits."""
    try:
        _check(body, limits)
    except ValueError, LookupError, StopIteration, struct.error:
        raise InvalidInputError(
            "The body is not a whole Arrow IPC stream. Send the streaming format, not the file (Feather) format."
        ) from None


def _check(body: bytes, limits: BodyLimits) -> None:
    messages = _messages(body)
    raw, message, data = next(messages)
    if message.number(_MESSAGE_KIND, "<B") != _SCHEMA or data:
        raise ValueError
    schema = _short_schema(raw) if len(raw) < _SHORT_SCHEMA_BYTES else Schema(raw)

    dictionary_bytes: dict[int | None, int] = {}
    total_rows = 0
    total_bytes = 0
    total_arrays = 0
    reread_bytes = 0
    for _, message, data in messages:
        kind = message.number(_MESSAGE_KIND, "<B")
        header = message.table(MESSAGE_HEADER)
        if kind == _DICTIONARY_BATCH:
            dictionary = header.number(_DICTIONARY_ID)
            arrays = schema.dictionaries[dictionary]
            size = _unpacked_size(header.table(_DICTIONARY_DATA), arrays, data)
            dictionary_bytes[dictionary] = size + len(data)
        elif kind == _RECORD_BATCH:
            total_rows += header.number(_BATCH_ROWS)
            if total_rows > limits.max_rows:
                raise too_many_rows(limits.max_rows)
            arrays = schema.arrays
            size = _unpacked_size(header, arrays, data)
        else:
            raise ValueError

        total_bytes += size
        if total_bytes > limits.max_bytes:
            raise body_too_large(limits.max_bytes)
        total_arrays += len(arrays) + 1
        reread_bytes += sum(dictionary_bytes.get(array.dictionary, 0) for array in arrays)
        if total_arrays > _MAX_ARRAYS or reread_bytes > _DICTIONARY_REREADS * limits.max_bytes:
            raise TooLargeError("The stream has too many batches. Send fewer and longer ones (combine_chunks).")


def _messages(body: bytes) -> Iterator[tuple[bytes, FlatTable, memoryview]]:
    """Each message as bytes and as a table, and its buffers."""
    position = 0
    while position < len(body):
        marker, length = struct.unpack_from("<4sI", body, position)
        position += 8
        if marker != _MARKER:
            raise ValueError
        if length == 0:
            # This ends the stream. polars would ignore a second one after it, and its rows would be lost.
            if position < len(body):
                raise ValueError
            return
        raw = body[position : position + length]
        message = FlatTable(raw)
        start = position + length
        position = start + message.number(_MESSAGE_BODY_LENGTH)
        if position > len(body):
            raise ValueError
        yield raw, message, memoryview(body)[start:position]


def _unpacked_size(batch: FlatTable, arrays: list[Array], data: memoryview) -> int:
    """The least memory that a batch takes: a byte a value, four a dictionary code, and the text of its views.

    The length of `data` would not do, since nulls take no room in it, and views may overlap.
    """
    if batch.has(_BATCH_COMPRESSION):
        # Its offsets are compressed too, so what it unpacks to cannot be known beforehand.
        raise InvalidInputError("Send Arrow without compression inside; Content-Encoding: gzip works.")
    node_count = len(batch.span(_BATCH_NODES, _PAIR.size))
    buffer_count = len(batch.span(_BATCH_BUFFERS, _PAIR.size))
    if node_count != len(arrays) or buffer_count > 5 * MAX_FIELDS:
        raise ValueError
    nodes = _PAIR.iter_unpack(batch.raw(_BATCH_NODES, _PAIR.size))
    buffers = list(_PAIR.iter_unpack(batch.raw(_BATCH_BUFFERS, _PAIR.size)))
    if any(offset + length > len(data) for offset, length in buffers):
        raise ValueError
    if sum(length for _, length in buffers) > len(data):
        raise ValueError

    view_buffer_counts = struct.iter_unpack("<Q", batch.raw(_BATCH_VIEW_BUFFER_COUNTS, 8))
    size = 0
    buffers_used = 0
    for array, (length, nulls) in zip(arrays, nodes, strict=True):
        if nulls > length:
            raise ValueError
        size += length if array.dictionary is None else 4 * length
        if array.is_view:
            offset, room = buffers[buffers_used + 1]
            size += _text_size(data[offset : offset + room], length)
            (extra_buffers,) = next(view_buffer_counts)
            buffers_used += extra_buffers
        buffers_used += array.buffers
    if buffers_used != len(buffers) or batch.number(_BATCH_ROWS) > size:
        raise ValueError
    return size


def _text_size(views: memoryview, count: int) -> int:
    """A view is four 32-bit numbers, of which the first is its text's length."""
    numbers = np.frombuffer(views, "<u4", min(4 * count, len(views)))
    return int(numbers[::4].sum(dtype=np.int64))
