"""Opens a user's file, whatever kind of table it holds."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook

from models.errors import InvalidInputError
from models.names import Matcher
from models.tables.table import (
    BLOCK_CELLS,
    HEADER_SEARCH_LINES,
    Table,
    empty_table,
    from_frame,
    from_rows,
    header_score,
    or_empty,
    read_header,
)
from models.tables.text import read_text

_USE = "Use CSV, TSV, Parquet, Arrow or xlsx."
_FOREIGN = {"JSON": rb'\[\s*\{|\{\s*"|[\[{]\s+$', "a compressed file": rb"\x1f\x8b", "a PDF": rb"%PDF"}


def read_file(path: Path, expected: Matcher, encoding: str | None = None) -> Iterator[Table]:
    """The file's blocks. Its first bytes say what it is, not its name; `-` is standard input."""
    with _open(path) as stream:
        signature = stream.read(6)
        stream.seek(0)
        try:
            if signature.startswith(b"PAR1"):
                yield from _scanned(pl.scan_parquet(stream), expected)
            elif signature == b"ARROW1":
                yield from _scanned(pl.scan_ipc(stream), expected)
            elif signature.startswith(b"\xff\xff\xff\xff"):
                yield from_frame(pl.read_ipc_stream(stream.read()), expected)  # Polars would bypass the buffer.
            elif signature.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                yield from _workbook(stream, expected)
            elif foreign := [kind for kind, start in _FOREIGN.items() if re.match(start, signature)]:
                raise InvalidInputError(f"{path} is not a table but {foreign[0]}. {_USE}")
            else:
                size = os.fstat(stream.fileno()).st_size or 1
                yield from (replace(t, done=stream.tell() / size) for t in read_text(stream, expected, encoding))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, CalamineError, OSError) as error:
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


def _workbook(stream: BinaryIO, expected: Matcher) -> Iterator[Table]:
    """The first sheet that best matches the expected names."""
    book = CalamineWorkbook.from_filelike(stream)
    best, found = (-1, 0, 0), None
    for name in book.sheet_names:
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False) or [[]]
        scores = [header_score(_texts(row), expected) for row in rows[:HEADER_SEARCH_LINES]]
        if max(scores) > best:
            best, found = max(scores), (rows, scores.index(max(scores)))
    rows, index = found or ([[]], 0)
    empty = empty_table(read_header(_texts(rows[index]), expected, f"row {index + 1}"), "row")
    # Cells cannot slip sideways in a sheet, so those beyond the last heading are mere remarks.
    below = (_texts(row[: len(empty.header)]) for row in rows[index + 1 :])
    yield from or_empty(from_rows(empty, enumerate(below, index + 2)), empty)


def _texts(row: Sequence[object]) -> list[str]:
    """Cells as a CSV file would hold them; a workbook keeps even whole numbers as floats."""
    return [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
