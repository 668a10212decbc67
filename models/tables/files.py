"""Opens a user's table, whatever kind of file or frame holds it."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import polars as pl
from python_calamine import CalamineError

from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.columnar.mends import (
    FindMends,
    Mends,
    arrow_file_mends,
    arrow_stream_mends,
    mended_file,
    parquet_mends,
)
from rowcast.models.tables.reading import NO_OPTIONS, FileOptions, Reading
from rowcast.models.tables.table import BLOCK_CELLS, Table, concatenate, from_frame
from rowcast.models.tables.text import read_text
from rowcast.models.tables.workbook import read_workbook

Source = Path | pl.DataFrame  # The path `-` is standard input.

MAX_CELLS = 100_000_000  # Of a table that is read whole.

_USE = "Use CSV, TSV, Parquet, Arrow or xlsx."
_UNREADABLE = (pl.exceptions.PolarsError, CalamineError, OSError)

# How each kind of file begins.
_COLUMNAR: dict[bytes, tuple[FindMends, Callable[[BinaryIO], pl.DataFrame | pl.LazyFrame]]] = {
    b"PAR1": (parquet_mends, pl.scan_parquet),
    b"ARROW1": (arrow_file_mends, pl.scan_ipc),
    b"\xff\xff\xff\xff": (arrow_stream_mends, pl.read_ipc_stream),
}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NO_TABLES = {
    "JSON": rb'\[\s*\{|\{\s*"|[\[{]\s+$',
    "a compressed file": rb"\x1f\x8b",
    "a PDF": rb"%PDF",
}


def source_name(source: Source) -> str:
    """What messages call it."""
    return str(source) if isinstance(source, Path) else "the frame"


def is_workbook(source: Source) -> bool:
    if not (isinstance(source, Path) and source.is_file()):
        return False
    with source.open("rb") as stream:
        return stream.read(4).startswith(_WORKBOOKS)


def read_blocks(source: Source, expected: Matcher, options: FileOptions = NO_OPTIONS) -> Iterator[Table]:
    """The table, in at least one block. The `expected` columns find its header, separator and worksheet."""
    if isinstance(source, Path):
        return _read_file(source, expected, options)
    _refuse_sheet(source, options)
    return _in_blocks(source, expected, options, Mends())


def read_whole(source: Source, expected: Matcher, options: FileOptions = NO_OPTIONS) -> Table:
    """The table in one piece, for training and evaluation. It may have ragged rows."""
    blocks = read_blocks(source, expected, options)
    first = next(blocks)
    if 4 * len(first.ragged) > len(first) and not expected.claims(first.header):
        names = ", ".join(column.name for column in expected.columns)
        raise InvalidInputError(
            f"{source} is not a table: its lines differ in their number of fields, and none is a header that "
            f"names {names}. {_USE}"
        )
    whole = [first]
    cells = len(first) * len(first.header)
    for block in blocks:
        cells += len(block) * len(block.header)
        # The share that has been read shows early where a file will end.
        if cells > MAX_CELLS or (block.done < 0.5 and cells / max(block.done, 1e-9) > 1.5 * MAX_CELLS):
            raise InvalidInputError(
                f"{source_name(source)} is too large to train or evaluate on: the limit is {MAX_CELLS:,} cells. "
                "Use a sample of its rows, or fewer columns."
            )
        whole.append(block)
    return concatenate(whole)


def is_damage(error: BaseException) -> bool:
    """Whether it is how a library says that it cannot read a file."""
    # Each Rust library has its own class for a panic, and calamine does not export it.
    return isinstance(error, _UNREADABLE) or type(error).__name__ == "PanicException"


def _read_file(path: Path, expected: Matcher, options: FileOptions) -> Iterator[Table]:
    if path.is_dir():
        raise InvalidInputError(f"{path} is a folder, and not a table. `rowcast records` writes a record as a table.")
    with _open(path) as stream:
        try:
            yield from _read_stream(stream, path, expected, options)
        except BaseException as error:
            if is_damage(error):
                raise InvalidInputError(f"{path} cannot be read as a table ({error}). {_USE}") from None
            raise


def _read_stream(stream: BinaryIO, path: Path, expected: Matcher, options: FileOptions) -> Iterator[Table]:
    """The file's first bytes say what it is, whatever its name."""
    # polars reads from the descriptor, so looking at these bytes must not move its position.
    signature = os.pread(stream.fileno(), 6, 0)
    for kind, pattern in _NO_TABLES.items():
        if re.match(pattern, signature):
            raise InvalidInputError(f"{path} is not a table but {kind}. {_USE}")
    if signature.startswith(_WORKBOOKS):
        yield from read_workbook(stream, expected, options)
        return
    _refuse_sheet(path, options)
    for start, (find_mends, read) in _COLUMNAR.items():
        if signature.startswith(start):
            with mended_file(stream, find_mends) as (readable, mends):
                yield from _in_blocks(read(readable), expected, options, mends)
            return
    size = os.fstat(stream.fileno()).st_size or 1
    for table in read_text(stream, expected, options):
        yield replace(table, done=stream.tell() / size)


def _refuse_sheet(source: Source, options: FileOptions) -> None:
    if options.sheet is not None:
        raise InvalidInputError(f"--sheet is for workbooks, and {source_name(source)} is none.")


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


def _in_blocks(
    frame: pl.DataFrame | pl.LazyFrame,
    expected: Matcher,
    options: FileOptions,
    mends: Mends,
) -> Iterator[Table]:
    height = frame.height if isinstance(frame, pl.DataFrame) else frame.select(pl.len()).collect().item()
    width = len(frame.collect_schema())
    size = max(1, BLOCK_CELLS // max(1, width))
    total = height or 1  # A table without rows is one empty block.
    reading = Reading(options)
    for start in range(0, total, size):
        block = frame.slice(start, size)
        if isinstance(block, pl.LazyFrame):
            block = block.collect()
        table = from_frame(mends.with_wall_clocks(block), expected, start, mends.names)
        yield replace(table, reading=reading, done=(start + len(table)) / total)
