"""Writes frames as files that appear whole or not at all, and whose text stays text in a spreadsheet."""

import csv
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import polars as pl

from rowcast.models.columns.names import beside
from rowcast.models.columns.spellings import NUMBER
from rowcast.models.errors import RefusedError
from rowcast.models.tables.cells import unnamed
from rowcast.models.tables.table import CODED_TYPES
from rowcast.models.tables.xlsx_writing import write_xlsx

_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")
_FEW_CELLS = 1000  # Up to here, a loop takes less time than the calls of polars would.
_MAY_CHANGE = r"^[=+\-@\t\r]"


def write_csv(frame: pl.DataFrame, stream: BinaryIO, header: bool = True, separator: str = ",") -> None:
    columns = _with_defused_names(zip(frame.columns, map(_defused_cells, frame.get_columns()), strict=True))
    pl.DataFrame(columns).write_csv(stream, include_header=header, separator=separator)


def csv_lines(columns: Mapping[str, list[Any]]) -> list[str]:
    """The header and each row, from columns of floats or of texts. For a few rows it is far quicker than polars."""
    defused = _with_defused_names(
        (name, cells if cells and type(cells[0]) is float else list(map(_defused, cells)))
        for name, cells in columns.items()
    )
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\n")
    writer.writerow(defused)
    writer.writerows(zip(*defused.values(), strict=True))
    return lines


def _with_defused_names[Cells](columns: Iterable[tuple[str, Cells]]) -> dict[str, Cells]:
    renamed = ((f"'{name}" if name.startswith(_FORMULA_SIGNS) else name, cells) for name, cells in columns)
    return beside(renamed, taken=())  # A name that has gained an apostrophe may now be the same as another.


def _defused(text: str | None) -> str | None:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if not text:
        return None  # polars would write an empty text as a pair of quotes.
    if not text.startswith(_FORMULA_SIGNS):
        return text
    is_number = NUMBER.fullmatch(text.replace(",", ".", 1))
    is_only_signs = not text.strip("+-")  # Such as the classes + and -, which compute nothing.
    return text if is_number or is_only_signs else f"'{text}"


def _defused_cells(cells: pl.Series) -> pl.Series:
    if type(cells.dtype) in CODED_TYPES:
        cells = cells.cast(pl.String)
    if type(cells.dtype) is not pl.String:
        return cells
    if len(cells) <= _FEW_CELLS:
        return pl.Series(list(map(_defused, cells.to_list())), dtype=pl.String)
    cells = unnamed(cells)
    cells = cells.set(cells.eq_missing(""), None)
    # Most columns need no search: they are blank, or start with letters, which sort after all the risky signs.
    if str(cells.min() or "A") >= "A":
        return cells
    texts = cells.filter(cells.str.contains(_MAY_CHANGE)).unique().to_list()
    changes = {text: defused for text in texts if (defused := _defused(text)) != text}
    return cells.replace(changes) if changes else cells


def _write_json(scan: pl.LazyFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        stream.write("[")
        separator = ""
        for block in scan.collect_batches():
            if block.height:
                objects = block.write_json()[1:-1]
                stream.write(separator + objects)
                separator = ","
        stream.write("]\n")


_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t"}
_SINKS: dict[str, Callable[[pl.LazyFrame, Path], object]] = {
    ".parquet": pl.LazyFrame.sink_parquet,
    ".arrow": pl.LazyFrame.sink_ipc,
    ".feather": pl.LazyFrame.sink_ipc,
    ".json": _write_json,
    ".jsonl": pl.LazyFrame.sink_ndjson,
    ".xlsx": write_xlsx,
}


@contextmanager
def table_file(path: Path) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Gives a function that adds a block to the file. The file takes its name only once all has gone well."""
    suffix = path.suffix.lower()
    suffixes = [*_SEPARATORS, *_SINKS]
    if suffix not in suffixes:
        raise RefusedError(f"Cannot write {path}: its extension must be one of {' '.join(suffixes)}.")
    path = Path(os.path.realpath(path))
    _require_writable(path)
    with tempfile.TemporaryDirectory(prefix=".rowcast-", dir=path.parent) as scratch:
        whole = Path(scratch, "whole")
        pieces: list[Path] = []

        def add(frame: pl.DataFrame) -> None:
            with _writing(path):
                if suffix in _SEPARATORS:
                    with whole.open("ab") as stream:
                        write_csv(frame, stream, header=stream.tell() == 0, separator=_SEPARATORS[suffix])
                else:
                    # polars cannot append to these formats, but it can stream pieces into them at the end.
                    piece = Path(scratch, str(len(pieces)))
                    frame.write_ipc(piece)
                    pieces.append(piece)

        yield add
        if pieces:
            with _writing(path):
                _SINKS[suffix](pl.scan_ipc(pieces, glob=False), whole)
        if path.exists():
            whole.chmod(path.stat().st_mode)  # Replacing a private file must not make it public.
        whole.replace(path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Names the user's file, and not a scratch file, when the disk is full or fails."""
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        reason, _, _ = str(getattr(error, "strerror", None) or error).partition("\n")
        raise RefusedError(f"Cannot write {path}: {reason}. Nothing was written.") from None


def _require_writable(path: Path) -> None:
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise RefusedError(f"Cannot write {path}: name a file in a folder that exists.")
    for place in (path.parent, path):
        if place.exists() and not os.access(place, os.W_OK):
            raise RefusedError(f"Cannot write {path}: it or its folder is read-only. Name another file.")
