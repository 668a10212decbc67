"""Reads a record as one table in the order of time, in memory that does not grow with it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from rowcast.models.columns.matcher import Matcher
from rowcast.models.recording.columns import TIME, input_name
from rowcast.models.recording.folder import RecordFolder, start_of
from rowcast.models.recording.parquet import ROW_KEY, common_schema, conformed, read_file, read_schema
from rowcast.models.recording.selection import Selection, require_column
from rowcast.models.tables.cells import as_texts
from rowcast.models.tables.table import BLOCK_CELLS


@dataclass(frozen=True)
class Recorded:
    """Some rows of a record. `done` is the share of it that has been read once they have."""

    rows: pl.DataFrame
    done: float


def read_record(folder: RecordFolder, selection: Selection) -> Iterator[Recorded]:
    """The chosen rows, in at least one block. All blocks have the columns of all the days that were read."""
    with folder.reading():
        files = chosen_files(folder, selection)
        schema = record_schema(files, selection)
        size = max(1, BLOCK_CELLS // max(1, len(schema)))
        total_bytes = sum(file.stat().st_size for file in files)
        read_bytes = 0
        waiting = [pl.DataFrame(schema=schema)]
        new_rows = 0
        for index, file in enumerate(files):
            rows = conformed(read_file(file), schema)
            waiting.append(rows.filter(selection.chosen(rows)))
            read_bytes += file.stat().st_size
            new_rows += waiting[-1].height
            if new_rows >= size and index + 1 < len(files):
                # The files of several workers overlap, so rows wait until no unread file can hold earlier ones.
                rows = _in_order(waiting)
                ready = int((rows[TIME] < start_of(files[index + 1])).sum())
                yield from (Recorded(block, read_bytes / total_bytes) for block in rows[:ready].iter_slices(size))
                waiting = [rows[ready:]]
                new_rows = 0
        rows = _in_order(waiting)
        for start in range(0, rows.height or 1, size):
            yield Recorded(rows.slice(start, size), 1)


def chosen_files(folder: RecordFolder, selection: Selection) -> list[Path]:
    """If no day is chosen, one other file is given, so that an empty table still has its columns."""
    days = folder.days()
    files = [file for day in days if selection.may_have(day) for file in folder.files(day)]
    return files or next((folder.files(day)[-1:] for day in reversed(days) if folder.files(day)), [])


def record_schema(files: list[Path], selection: Selection) -> dict[str, pl.DataType]:
    """It is an error if the selection names a column that none of the files has."""
    different = {tuple(schema.items()): schema for schema in map(read_schema, files)}
    schema = common_schema([*different.values()] or [ROW_KEY])
    if files:
        for name, _ in selection.where:
            require_column(name, list(schema), "--where")
    return schema


def inputs_of(rows: pl.DataFrame, expected: Matcher) -> pl.DataFrame:
    """The features and the kept columns alone. A column that versions have named differently becomes one."""
    spellings: dict[str, list[pl.Series]] = defaultdict(list)
    for cells in rows:
        name = input_name(cells.name)
        if name is not None:
            for index in expected.claims([name]):
                name = expected.columns[index].name
            spellings[name].append(cells)
    return pl.DataFrame({name: first_filled(columns) for name, columns in spellings.items()})


def first_filled(columns: list[pl.Series]) -> pl.Series:
    if len({cells.dtype for cells in columns}) > 1:
        columns = list(map(as_texts, columns))
    return pl.select(pl.coalesce(columns)).to_series()


def _in_order(frames: list[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(frames)
    return rows if rows[TIME].is_sorted() else rows.sort(TIME, maintain_order=True)
