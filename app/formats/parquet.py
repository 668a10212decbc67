"""Reads a Parquet body, once its pages have shown that it unpacks to no more than the limits.

The numbers of fields and types are those of parquet.thrift.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from rowcast.app.formats.base import BodyLimits, Rows, body_too_large, too_many_rows
from rowcast.app.formats.intake import Intake
from rowcast.models.errors import InvalidInputError, TooLargeError
from rowcast.models.tables.columnar.mends import (
    DAMAGE,
    ELEMENT_CHILDREN,
    PARQUET_SCHEMA,
    footer_mends,
    parquet_footer,
)
from rowcast.models.tables.columnar.thrift import Struct, ThriftReader

_MAGIC = b"PAR1"
_MAX_VALUES = 300_000  # In the footer, and again in all page headers. Reading that many takes some tenths of a second.

_FILE_ROWS = 3
_FILE_GROUPS = 4
_GROUP_CHUNKS = 1
_GROUP_ROWS = 3
_CHUNK_METADATA = 3
_CHUNK_BYTES = 7
_CHUNK_DATA_START = 9
_CHUNK_DICTIONARY_START = 11
_ELEMENT_TYPE = 1
_ELEMENT_LENGTH = 2
_PAGE_UNPACKED_BYTES = 2
_PAGE_BYTES = 3
_PAGE_VALUES = 1  # In the details of every kind of page.
_ENCODING_BY_DETAILS = {5: 2, 7: 2, 8: 4}  # The field of each kind of page's details, and that of its encoding there.

# The least that a value of each type takes once it is read. A text takes its offset, and then its bytes.
_VALUE_BYTES = {0: 1, 1: 4, 2: 8, 3: 12, 4: 4, 5: 8, 6: 4, 7: 1}
_SHARED_PREFIXES = 7  # The encoding DELTA_BYTE_ARRAY.


@dataclass(frozen=True)
class ParquetReader:
    intake: Intake

    def read(self, body: bytes) -> Rows:
        if not (body.startswith(_MAGIC) and body.endswith(_MAGIC)):
            raise InvalidInputError("The body is not a whole Parquet file. With curl, use --data-binary @FILE.")
        try:
            footer = parquet_footer(body, _MAX_VALUES)
            _check_sizes(body, footer, self.intake.limits)
            mends = footer_mends(footer)
        except DAMAGE:
            raise InvalidInputError(
                "The Parquet body is damaged, or has too many columns, row groups or pages. Send fewer and larger ones."
            ) from None
        return self.intake.from_columns(lambda: _read(mends.applied_to(body)), mends)


def _read(body: bytes) -> pl.DataFrame:
    return pl.read_parquet(io.BytesIO(body), use_statistics=False)


def _check_sizes(body: bytes, footer: Struct, limits: BodyLimits) -> None:
    groups = footer[_FILE_GROUPS]
    row_counts = [group[_GROUP_ROWS] for group in groups]
    if min(row_counts, default=0) < 0 or sum(row_counts) != footer[_FILE_ROWS]:
        raise ValueError
    if sum(row_counts) > limits.max_rows:
        raise too_many_rows(limits.max_rows)

    leaves = [element for element in footer[PARQUET_SCHEMA][1:] if not element.get(ELEMENT_CHILDREN)]
    reader = ThriftReader(body, 0, _MAX_VALUES)
    total = 0
    for group in groups:
        for leaf, chunk in zip(leaves, group[_GROUP_CHUNKS], strict=True):
            value_bytes = max(_VALUE_BYTES[leaf[_ELEMENT_TYPE]], leaf.get(_ELEMENT_LENGTH, 0))
            pages = list(_pages(reader, chunk[_CHUNK_METADATA], limits))
            # Nulls and repeats take no room in a page, so its bytes alone would not do.
            values = max(group[_GROUP_ROWS], sum(count for count, _, is_data in pages if is_data))
            in_dictionary = sum(count for count, _, is_data in pages if not is_data)
            total += max(sum(size for _, size, _ in pages), value_bytes * max(values, in_dictionary))
            if total > limits.max_bytes:
                raise body_too_large(limits.max_bytes)


def _pages(reader: ThriftReader, chunk: Struct, limits: BodyLimits) -> Iterator[tuple[int, int, bool]]:
    """Each page's number of values and unpacked bytes, and whether it holds data and not a dictionary."""
    start = chunk.get(_CHUNK_DICTIONARY_START, chunk[_CHUNK_DATA_START]) or chunk[_CHUNK_DATA_START]
    reader.position = start
    while reader.position < start + chunk[_CHUNK_BYTES]:
        header = reader.struct()
        (kind,) = header.keys() & _ENCODING_BY_DETAILS
        details = header[kind]
        count = details[_PAGE_VALUES]
        size = header[_PAGE_UNPACKED_BYTES]
        if min(count, size, header[_PAGE_BYTES]) < 0:
            raise ValueError
        if details[_ENCODING_BY_DETAILS[kind]] == _SHARED_PREFIXES:
            # Each value may repeat all of the one before it.
            size *= count
            if size > limits.max_bytes:
                raise TooLargeError("What DELTA_BYTE_ARRAY unpacks to cannot be known. Send another Parquet encoding.")
        reader.position += header[_PAGE_BYTES]
        yield count, size, kind != 7
