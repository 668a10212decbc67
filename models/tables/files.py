"""Opens a user's table, whatever kind of file or frame holds it."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl
from python_calamine import CalamineError

from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.table import BLOCK_CELLS, Table, concatenate, from_frame
from rowcast.models.tables.text import read_text
from rowcast.models.tables.workbook import read_workbook

Source = Path | pl.DataFrame  # The path `-` is standard input.

_USE = "Use CSV, TSV, Parquet, Arrow or xlsx."
_UNREADABLE = (pl.exceptions.PolarsError, CalamineError, OSError)

# How each kind of file begins.
_PARQUET = b"PAR1"
_ARROW_FILE = b"ARROW1"
_ARROW_STREAM = b"\xff\xff\xff\xff"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NO_TABLES = {
    "JSON": rb'\[\s*\{|\{\s*"|[\[{]\s+$',
    "a compressed file": rb"\x1f\x8b",
    "a PDF": rb"%PDF",
}


def source_name(source: Source) -> str:
    """What messages call it."""
    return str(source) if isinstance(source, Path) else "the frame"


def read_blocks(source: Source, expected: Matcher, encoding: str | None = None) -> Iterator[Table]:
    """The table, in at least one block. The `expected` columns find its header, separator and worksheet."""
    if isinstance(source, Path):
        return _read_file(source, expected, encoding)
    return _in_blocks(source, source.height, expected)


def read_whole(source: Source, expected: Matcher, encoding: str | None) -> Table:
    """The table in one piece, for training and evaluation."""
    blocks = read_blocks(source, expected, encoding)
    first = next(blocks)
    if first.ragged and not expected.claims(first.header):
        names = ", ".join(column.name for column in expected.columns)
        raise InvalidInputError(
            f"{source} is not a table: its lines differ in their number of fields, and none is a header that "
            f"names {names}. {_USE}"
        )
    return concatenate(chain([first], blocks)).with_nan_as_blank()


def _read_file(path: Path, expected: Matcher, encoding: str | None) -> Iterator[Table]:
    with _open(path) as stream:
        try:
            yield from _read_stream(stream, path, expected, encoding)
        except BaseException as error:
            # Each Rust library has its own class for a panic, and calamine does not export it.
            is_panic = type(error).__name__ == "PanicException"
            if is_panic or isinstance(error, _UNREADABLE):
                raise InvalidInputError(f"{path} cannot be read as a table ({error}). {_USE}") from None
            raise


def _read_stream(stream: BinaryIO, path: Path, expected: Matcher, encoding: str | None) -> Iterator[Table]:
    """The file's first bytes say what it is, whatever its name."""
    # polars reads from the descriptor, so looking at these bytes must not move its position.
    signature = os.pread(stream.fileno(), 6, 0)
    for kind, pattern in _NO_TABLES.items():
        if re.match(pattern, signature):
            raise InvalidInputError(f"{path} is not a table but {kind}. {_USE}")
    if signature.startswith(_PARQUET):
        yield from _scanned(pl.scan_parquet(stream), expected)
    elif signature.startswith(_ARROW_FILE):
        yield from _scanned(pl.scan_ipc(stream), expected)
    elif signature.startswith(_ARROW_STREAM):
        yield from read_blocks(pl.read_ipc_stream(stream), expected)
    elif signature.startswith(_WORKBOOKS):
        yield from read_workbook(stream, expected)
    else:
        size = os.fstat(stream.fileno()).st_size or 1
        for table in read_text(stream, expected, encoding):
            yield replace(table, done=stream.tell() / size)


def _open(path: Path) -> BinaryIO:
    """A stream that can seek: a pipe is copied to a temporary file first."""
    stream = sys.stdin.buffer if str(path) == "-" else path.open("rb")
    if stream.seekable():
        return stream
    copy = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
    with stream:
        shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _scanned(scan: pl.LazyFrame, expected: Matcher) -> Iterator[Table]:
    height = scan.select(pl.len()).collect().item()
    return _in_blocks(scan, height, expected)


def _in_blocks(frame: pl.DataFrame | pl.LazyFrame, height: int, expected: Matcher) -> Iterator[Table]:
    width = len(frame.collect_schema())
    size = max(1, BLOCK_CELLS // max(1, width))
    total = height or 1  # A table without rows is one empty block.
    for start in range(0, total, size):
        block = frame.slice(start, size)
        if isinstance(block, pl.LazyFrame):
            block = block.collect()
        table = from_frame(block, expected, start)
        yield replace(table, done=(start + len(table)) / total)
