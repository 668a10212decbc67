"""Changes what a record already holds: merges its small files, deletes old days, and erases rows."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import polars as pl

from rowcast.models.recording.folder import RecordFolder, put
from rowcast.models.recording.parquet import read_file, stacked, to_bytes
from rowcast.models.recording.reading import chosen_files, record_schema
from rowcast.models.recording.selection import Selection

_SMALL_FILE_BYTES = 2**20
_MERGED_BYTES = 32 * 2**20  # In memory.


def tidy(folder: RecordFolder, keep_days: int | None, merge_from: date) -> None:
    """Deletes the days whose last row is older than `keep_days`. Raises BlockingIOError if the folder is in use."""
    today = datetime.now(UTC).date()
    with folder.changing(wait=False):
        for day in folder.days():
            if keep_days is not None and today - day > timedelta(keep_days):
                folder.delete(day)
            elif day >= merge_from:
                folder.mend(day)
                _merge_small_files(folder, day)


def erase(folder: RecordFolder, selection: Selection) -> int:
    """Writes each file that holds a chosen row again without it, and returns the number of rows that went."""
    erased = 0
    with folder.changing():
        for day in folder.days():
            folder.mend(day)
        files = chosen_files(folder, selection)
        record_schema(files, selection)
        for file in files:
            rows = read_file(file)
            others = rows.filter(~selection.chosen(rows))
            if others.is_empty():
                file.unlink()
            elif others.height < rows.height:
                put(file, to_bytes(others))
            erased += rows.height - others.height
    return erased


def _merge_small_files(folder: RecordFolder, day: date) -> None:
    """A quiet server writes a file of a few rows each second, and every reader pays for each file."""
    small = [file for file in folder.files(day) if file.stat().st_size < _SMALL_FILE_BYTES]
    if len(small) < 2:
        return
    group: dict[Path, pl.DataFrame] = {}
    size = 0.0
    for file in small:
        group[file] = read_file(file)
        size += group[file].estimated_size()
        if size >= _MERGED_BYTES or file == small[-1]:
            if len(group) > 1:
                folder.replace(list(group), to_bytes(stacked(list(group.values())).rechunk()))
            group = {}
            size = 0
