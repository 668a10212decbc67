"""Opens a user's file, whatever kind of table it holds."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import polars as pl
from python_calamine import CalamineError

from rowcast.models.columns.names import Matcher
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.table import BLOCK_CELLS, Table, from_frame
from rowcast.models.tables.text import read_text
from rowcast.models.tables.workbook import read_workbook

_USE = "Use CSV, TSV, Parquet, Arrow or xlsx."
_UNREADABLE = (pl.exceptions.PolarsError, CalamineError, OSError)
_FOREIGN = {"JSON": rb'\[\s*\{|\{\s*"|[\[{]\s+$', "a compressed file": rb"\x1f\x8b", "a PDF": rb"%PDF"}


def read_file(path: Path, expected: Matcher, encoding: str | None = None) -> Iterator[Table]:
    """The file's blocks. Its first bytes say what it is, not its name; `-` is standard input."""
    with _open(path) as stream:
        signature = os.pread(stream.fileno(), 6, 0)  # Polars reads from the descriptor, so that must not move.
        try:
            if signature.startswith(b"PAR1"):
                yield from _scanned(pl.scan_parquet(stream), expected)
            elif signature == b"ARROW1":
                yield from _scanned(pl.scan_ipc(stream), expected)
            elif signature.startswith(b"\xff\xff\xff\xff"):
                yield from _scanned(pl.read_ipc_stream(stream).lazy(), expected)
            elif signature.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                yield from read_workbook(stream, expected)
            elif foreign := [kind for kind, start in _FOREIGN.items() if re.match(start, signature)]:
                raise InvalidInputError(f"{path} is not a table but {foreign[0]}. {_USE}")
            else:
                size = os.fstat(stream.fileno()).st_size or 1
                yield from (replace(t, done=stream.tell() / size) for t in read_text(stream, expected, encoding))
        except BaseException as error:
            # Each Rust library has its own class for a panic, and calamine does not export it.
            if not isinstance(error, _UNREADABLE) and type(error).__name__ != "PanicException":
                raise
            raise InvalidInputError(f"{path} cannot be read as a table ({error}). {_USE}") from None


def _open(path: Path) -> BinaryIO:
    stream = sys.stdin.buffer if str(path) == "-" else path.open("rb")
    if stream.seekable():
        return stream
    copy = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
    with stream:
        shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _scanned(scan: pl.LazyFrame, expected: Matcher) -> Iterator[Table]:
    size = BLOCK_CELLS // max(1, len(scan.collect_schema()))
    total = scan.select(pl.len()).collect().item() or 1
    for start in range(0, total, size):
        table = from_frame(scan.slice(start, size).collect(), expected, start)
        yield replace(table, done=(start + len(table)) / total)
