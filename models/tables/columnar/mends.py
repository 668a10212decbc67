"""Makes readable the Arrow and Parquet tables that polars fails on, although their CSV form reads well.

polars takes neither two columns of one name, nor a time zone such as `+05:30` or `Z`. So a few bytes of the table's
description are overwritten in a copy, and what they said is put back once the cells are read. The numbers of fields
are those of Arrow's Schema.fbs, Message.fbs and File.fbs, and of parquet.thrift.
"""

import base64
import mmap
import re
import shutil
import struct
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import lru_cache
from itertools import count, islice
from typing import BinaryIO

import polars as pl

from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.columnar.flatbuffers import FlatTable
from rowcast.models.tables.columnar.thrift import Binary, Data, Struct, ThriftReader
from rowcast.models.tables.header import MAX_COLUMNS

_MESSAGE_HEADER = 2
_ARROW_FOOTER_SCHEMA = 1
_SCHEMA_FIELDS = 1
_FIELD_NAME = 0
_FIELD_TYPE = 2
_FIELD_TYPE_DETAILS = 3
_TIMESTAMP = 10
_TIMESTAMP_ZONE = 1

PARQUET_SCHEMA = 2
_PARQUET_METADATA = 5
_ELEMENT_NAME = 4
ELEMENT_CHILDREN = 5
_PAIR_KEY = 1
_PAIR_VALUE = 2
_ARROW_SCHEMA_KEY = b"ARROW:schema"

_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)")
_SHORT_SCHEMA_BYTES = 2**14
_MAX_FOOTER_VALUES = 2**31

# What reading a damaged description raises.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, StopIteration, struct.error)


@dataclass(frozen=True)
class Mends:
    """What to overwrite, and what to put back.

    Attributes:
        patches: The new bytes, by their position.
        names: The columns' true names.
        zones: By a column's index, the time zone that polars has not been told of.
    """

    patches: Mapping[int, bytes] = field(default_factory=dict)
    names: tuple[str, ...] = ()
    zones: Mapping[int, str] = field(default_factory=dict)

    def applied_to(self, data: bytes) -> bytes:
        if not self.patches:
            return data
        copy = bytearray(data)
        for position, patch in self.patches.items():
            copy[position : position + len(patch)] = patch
        return bytes(copy)

    def with_wall_clocks(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with the times that the clocks of its zones showed."""
        columns = [_in_zone(frame.to_series(index), zone) for index, zone in self.zones.items() if index < frame.width]
        return frame.with_columns(columns) if columns else frame


FindMends = Callable[[Data], Mends]


@contextmanager
def mended_file(stream: BinaryIO, find_mends: FindMends) -> Iterator[tuple[BinaryIO, Mends]]:
    """The file itself, or a mended copy if it needs one."""
    with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as mapped, memoryview(mapped) as data:
        try:
            mends = find_mends(data)
        except DAMAGE:
            mends = Mends()  # polars will say what is wrong with the file.
    if not mends.patches:
        yield stream, mends
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        for position, patch in mends.patches.items():
            copy.seek(position)
            copy.write(patch)
        copy.seek(0)
        yield copy, mends


def arrow_stream_mends(data: Data) -> Mends:
    (length,) = struct.unpack_from("<I", data, 4)
    message = bytes(data[8 : 8 + length])
    return _short_message_mends(message) if length < _SHORT_SCHEMA_BYTES else _message_mends(message)


def arrow_file_mends(data: Data) -> Mends:
    end = len(data) - len(b"ARROW1") - 4
    (length,) = struct.unpack_from("<I", data, end)
    footer = FlatTable(bytes(data[end - length : end]))
    return _schema_mends(footer.table(_ARROW_FOOTER_SCHEMA), end - length)


def parquet_mends(data: Data) -> Mends:
    # The schema comes first in the footer. Most files need no more of it than that and their zones.
    mends = footer_mends(parquet_footer(data, _MAX_FOOTER_VALUES))
    is_readable = len(set(mends.names)) == len(mends.names) and all(map(_polars_knows, mends.zones.values()))
    return Mends() if is_readable else mends


def parquet_footer(data: Data, most_values: int) -> Struct:
    end = len(data) - len(b"PAR1") - 4
    (length,) = struct.unpack_from("<I", data, end)
    return ThriftReader(data, end - length, most_values).struct()


def footer_mends(footer: Struct) -> Mends:
    """These also hide the Arrow schema that a Parquet file may carry, which repeats its names and zones."""
    names = [element[_ELEMENT_NAME] for element in _top_level(footer[PARQUET_SCHEMA])]
    patches = _renamings(names)
    zones: dict[int, str] = {}
    for pair in footer.get(_PARQUET_METADATA, []):
        key = pair[_PAIR_KEY]
        if key.content == _ARROW_SCHEMA_KEY:
            patches[key.start] = b"_"
            message = base64.b64decode(pair[_PAIR_VALUE].content)[8:]
            schema = FlatTable(message).table(_MESSAGE_HEADER)
            zones = {index: zone.content.decode() for index, zone in _zones(_fields(schema)).items()}
    return Mends(patches, tuple(name.content.decode() for name in names), zones)


def _top_level(elements: list[Struct]) -> Iterator[Struct]:
    """Parquet lists its schema's tree depth first, from the root."""
    nested_left = 0
    for element in elements[1:]:
        if nested_left:
            nested_left -= 1
        else:
            yield element
        nested_left += element.get(ELEMENT_CHILDREN, 0)


def _message_mends(message: bytes) -> Mends:
    return _schema_mends(FlatTable(message).table(_MESSAGE_HEADER), offset=8)


_short_message_mends = lru_cache(maxsize=64)(_message_mends)  # A caller sends the same schema each time.


def _schema_mends(schema: FlatTable, offset: int) -> Mends:
    """`offset` is where the schema's FlatBuffer begins in the table's bytes."""
    fields = _fields(schema)
    names = [_string(field, _FIELD_NAME) for field in fields]
    patches = _renamings(names)
    zones = {}
    for index, zone in _zones(fields).items():
        if not _polars_knows(zone.content.decode()):
            zones[index] = zone.content.decode()
            patches[zone.start - 4] = bytes(5)  # A string of length 0, and the zero that ends it.
    mends = Mends({offset + position: patch for position, patch in patches.items()})
    return replace(mends, names=tuple(name.content.decode() for name in names), zones=zones)


def _fields(schema: FlatTable) -> list[FlatTable]:
    fields = list(islice(schema.tables(_SCHEMA_FIELDS), MAX_COLUMNS + 1))
    if len(fields) > MAX_COLUMNS:
        raise InvalidInputError(f"A table may have at most {MAX_COLUMNS:,} columns.")
    return fields


def _string(table: FlatTable, number: int) -> Binary:
    return Binary(table.span(number).start, table.raw(number))


def _zones(fields: list[FlatTable]) -> dict[int, Binary]:
    zones = {}
    for index, column in enumerate(fields):
        if column.number(_FIELD_TYPE, "<B") == _TIMESTAMP:
            details = column.table(_FIELD_TYPE_DETAILS)
            if 0 < len(details.span(_TIMESTAMP_ZONE)) < 100:
                zones[index] = _string(details, _TIMESTAMP_ZONE)
    return zones


def _renamings(names: list[Binary]) -> dict[int, bytes]:
    """Patches that give each repeat of a name another of the same length, so that nothing else has to move."""
    taken = {name.content for name in names}
    first_start: dict[bytes, int] = {}
    numbers = count()
    patches = {}
    for start, name in names:
        if name not in first_start:
            first_start[name] = start
            continue
        new_name = next(text for text in (b"%0*x" % (len(name), number) for number in numbers) if text not in taken)
        # A writer may keep one copy of a string for all its uses, and then it cannot be changed for one.
        if len(new_name) != len(name) or start == first_start[name] or start in patches:
            shown = name[:80].decode(errors="replace")
            raise InvalidInputError(f"Two columns have the same name, {shown!r}; rename or remove one.")
        patches[start] = new_name
    return patches


@lru_cache(maxsize=256)
def _polars_knows(zone: str) -> bool:
    try:
        pl.Series(dtype=pl.Datetime("us", zone))
    except pl.exceptions.PolarsError:
        return False
    return True


def _in_zone(times: pl.Series, zone: str) -> pl.Series:
    """`times` are in UTC, which is also what `Z` and any unknown zone are taken for."""
    if not isinstance(times.dtype, pl.Datetime):
        return times
    in_utc = times.dt.replace_time_zone("UTC")
    if _polars_knows(zone):
        return in_utc.dt.convert_time_zone(zone)
    if offset := _OFFSET.fullmatch(zone):
        sign, hours, minutes = offset.groups()
        shift = timedelta(hours=int(hours), minutes=int(minutes))
        return in_utc.dt.replace_time_zone(None) + (shift if sign == "+" else -shift)
    return in_utc
