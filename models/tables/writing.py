"""Answers as tables, and tables as files that appear whole or not at all."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from rowcast.models.answer import Coded, FlatAnswer
from rowcast.models.columns.column import NUMBER, Floats
from rowcast.models.columns.names import beside
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.tables.table import Table

_XLSX_ROWS = 1_048_575
_FORMULA = r"^[=+\-@\t\r]"


def kept_columns(table: Table, positions: Mapping[str, int]) -> dict[str, pl.Series]:
    """The input columns to carry into the answer, under the names that the caller gave."""
    return {name: _kept(name, table.columns[position]) for name, position in positions.items()}


def _kept(name: str, cells: pl.Series) -> pl.Series:
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells
    with suppress(Exception, pl.exceptions.PanicException):
        if is_writable(cells):
            if not cells.dtype.is_temporal():
                return cells.cast(pl.String)
            cells.min(), cells.max()  # These fail outside the calendar.
            return cells
    raise InvalidInputError(f"The column {name[:80]!r} cannot be kept: it must hold text, numbers or real dates.")


def is_writable(cells: pl.Series) -> bool:
    """Whether every format can hold this column."""
    return not cells.dtype.is_nested() and cells.dtype not in (pl.Binary, pl.Object, pl.Duration)


def to_frame(answer: FlatAnswer, kept: Mapping[str, pl.Series]) -> pl.DataFrame:
    inputs = [cells.alias(name) for name, cells in beside(kept.items(), answer).items()]
    return pl.DataFrame([*inputs, *(_as_series(name, column) for name, column in answer.items())])


def _as_series(name: str, column: Floats | Coded) -> pl.Series:
    if isinstance(column, Coded):
        return pl.Series(name, column.values, pl.String)[pl.Series(column.codes.astype(np.uint32))]
    return pl.Series(name, column)


def _defused(cells: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    cells = cells.cast(pl.String)
    # Most columns need no search: they are empty, or start with letters, which sort after all the risky signs.
    if not cells.max():
        return cells.clear(len(cells))
    if str(cells.min()) >= "A":
        return cells
    if (risky := cells.str.contains(_FORMULA)).any():
        risky &= ~cells.str.replace(",", ".", literal=True).str.contains(f"^(?:{NUMBER.pattern})$")
        cells = ("'" + cells).zip_with(risky.fill_null(False), cells)
    return cells.set(cells == "", None)  # Polars would write an empty text as a pair of quotes.


def write_csv(frame: pl.DataFrame, stream: BinaryIO, header: bool = True, separator: str = ",") -> None:
    names = [f"'{name}" if name.startswith(tuple("=+-@\t\r")) else name for name in frame.columns]
    columns = beside(zip(names, map(_defused, frame), strict=True), ())
    pl.DataFrame(columns).write_csv(stream, include_header=header, separator=separator)


def _write_xlsx(scan: pl.LazyFrame, path: Path) -> None:
    import xlsxwriter

    if scan.select(pl.len()).collect().item() > _XLSX_ROWS:
        raise RefusedError(f"A worksheet holds at most {_XLSX_ROWS:,} rows. Write .csv or .parquet instead.")
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    options |= {"nan_inf_to_errors": True, "remove_timezone": True}
    with xlsxwriter.Workbook(path, {**options, "default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, type(sheet).write_string)  # Else "{=...}" becomes an array formula.
        sheet.write_row(0, 0, scan.collect_schema().names())
        rows = (row for block in scan.collect_batches() for row in block.iter_rows())
        for number, row in enumerate(rows, 1):
            if sheet.write_row(number, 0, row):  # It would cut the text short, and drop the rest of the row.
                raise RefusedError(f"Row {number} has a text too long for a worksheet. Write .csv or .parquet instead.")


def _write_json(scan: pl.LazyFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.write("[")
        for number, block in enumerate(block for block in scan.collect_batches() if block.height):
            stream.write("," * bool(number) + block.write_json()[1:-1])
        stream.write("]\n")


_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t"}
_SINKS: dict[str, Callable[[pl.LazyFrame, Path], object]] = {
    ".parquet": pl.LazyFrame.sink_parquet,
    ".arrow": pl.LazyFrame.sink_ipc,
    ".feather": pl.LazyFrame.sink_ipc,
    ".json": _write_json,
    ".jsonl": pl.LazyFrame.sink_ndjson,
    ".xlsx": _write_xlsx,
}


@contextmanager
def table_file(path: Path) -> Iterator[Callable[[pl.DataFrame], None]]:
    """A function that adds a block to the file. The file takes its name only once all has gone well."""
    suffix = path.suffix.lower()
    if suffix not in (*_SEPARATORS, *_SINKS):
        raise RefusedError(f"Cannot write {path}: its extension must be one of {' '.join([*_SEPARATORS, *_SINKS])}.")
    path = Path(os.path.realpath(path))
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise RefusedError(f"Cannot write {path}: name a file in a folder that exists.")
    if not all(os.access(place, os.W_OK) for place in (path.parent, path) if place.exists()):
        raise RefusedError(f"Cannot write {path}: it or its folder is read-only. Name another file.")
    with tempfile.TemporaryDirectory(prefix=".rowcast-", dir=path.parent) as scratch:
        whole = Path(scratch, "whole")
        pieces: list[Path] = []

        def add(frame: pl.DataFrame) -> None:
            if suffix in _SEPARATORS:
                with whole.open("ab") as stream:
                    write_csv(frame, stream, stream.tell() == 0, _SEPARATORS[suffix])
            else:  # Polars cannot append to these formats, but it can stream pieces into them.
                pieces.append(Path(scratch, str(len(pieces))))
                frame.write_ipc(pieces[-1])

        yield add
        if pieces:
            _SINKS[suffix](pl.scan_ipc(pieces, glob=False), whole)
        if path.exists():
            whole.chmod(path.stat().st_mode)  # Replacing a private file must not make it public.
        whole.replace(path)
