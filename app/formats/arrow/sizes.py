"""Checks the sizes that an Arrow stream declares, before polars allocates memory on their word.

A stream is a series of messages: a marker, a length, a FlatBuffers `Message`, and then that message's buffers.
The numbers of fields and kinds are those of Message.fbs in the Arrow format.
"""

import struct
from collections.abc import Iterator
from functools import lru_cache

from rowcast.app.formats.arrow.batch import Batch
from rowcast.app.formats.arrow.schema import MESSAGE_HEADER, Schema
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

_MAX_ARRAYS = 300_000  # polars spends some 400 bytes on each column of each batch, even an empty one.
_DICTIONARY_REREADS = 32  # It also goes over a column's whole dictionary for each batch.
_SHORT_SCHEMA_BYTES = 2**14

_short_schema = lru_cache(maxsize=64)(Schema)  # A caller sends the same schema each time.


def check_arrow(body: bytes, limits: BodyLimits) -> Batch | None:
    """Raises InvalidInputError or TooLargeError, unless polars can read the stream within the limits.

    Returns:
        The batch that holds all the stream's rows, if one does.
    """
    try:
        return _check(body, limits)
    except ValueError, LookupError, StopIteration, struct.error:
        raise InvalidInputError(
            "The body is not a whole Arrow IPC stream. Send the streaming format, not the file (Feather) format."
        ) from None


def _check(body: bytes, limits: BodyLimits) -> Batch | None:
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
    whole = None
    for _, message, data in messages:
        kind = message.number(_MESSAGE_KIND, "<B")
        header = message.table(MESSAGE_HEADER)
        if kind == _DICTIONARY_BATCH:
            dictionary = header.number(_DICTIONARY_ID)
            arrays = schema.dictionaries[dictionary]
            size = Batch(header.table(_DICTIONARY_DATA), arrays, data).unpacked_size()
            dictionary_bytes[dictionary] = size + len(data)
        elif kind == _RECORD_BATCH:
            arrays = schema.arrays
            batch = Batch(header, arrays, data)
            whole = None if total_rows else batch
            total_rows += batch.rows
            if total_rows > limits.max_rows:
                raise too_many_rows(limits.max_rows)
            size = batch.unpacked_size()
        else:
            raise ValueError

        total_bytes += size
        if total_bytes > limits.max_bytes:
            raise body_too_large(limits.max_bytes)
        total_arrays += len(arrays) + 1
        reread_bytes += sum(dictionary_bytes.get(array.dictionary, 0) for array in arrays)
        if total_arrays > _MAX_ARRAYS or reread_bytes > _DICTIONARY_REREADS * limits.max_bytes:
            raise TooLargeError("The stream has too many batches. Send fewer and longer ones (combine_chunks).")
    return whole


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
