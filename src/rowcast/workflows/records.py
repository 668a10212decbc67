"""Copies rows out of a record, or erases them."""

import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

from rowcast.models.errors import RefusedError
from rowcast.models.recording import upkeep
from rowcast.models.recording.folder import RecordFolder
from rowcast.models.recording.reading import read_record
from rowcast.models.recording.selection import Selection
from rowcast.models.tables.writing import table_file

_SETTLE_SECONDS = 3  # A server has written what it has answered well within this time.


def as_frame(folder: RecordFolder, selection: Selection) -> pl.DataFrame:
    return pl.concat([block.rows for block in read_record(folder, selection)])


def export(folder: RecordFolder, selection: Selection, output: Path, progress: Callable[[float, float], None]) -> int:
    """Writes the file whole or not at all, and returns its number of rows."""
    if folder.path.resolve() in output.resolve().parents:
        raise RefusedError(f"{output} is inside the record. Write it somewhere else.")
    rows = 0
    with table_file(output) as write:
        for block in read_record(folder, selection):
            write(block.rows)
            rows += block.rows.height
            progress(block.done, 1)
    return rows


def erase(folder: RecordFolder, selection: Selection, confirm: Callable[[int], bool] | None = None) -> int:
    """Returns the number of rows that went. `confirm` is given the number that would, and may say no."""
    if not selection.where:
        raise RefusedError("--delete needs --where COL=VALUE, to say whose rows to erase.")
    # Otherwise a row that a running server had just answered would be written after the erasure, and stay.
    time.sleep(_SETTLE_SECONDS)
    if confirm:
        rows = sum(block.rows.height for block in read_record(folder, selection))
        if rows and not confirm(rows):
            raise RefusedError("Nothing was erased. To erase without being asked, add --yes.")
    return upkeep.erase(folder, selection)
