"""The commands for a model that is live, as functions."""

from collections.abc import Mapping
from typing import Unpack

import polars as pl

from rowcast.api.arguments import FileKeywords, FilePath, Names, Table, as_names, as_path, as_source, as_store
from rowcast.models.columns.text import as_text
from rowcast.models.errors import naming_file_errors
from rowcast.models.recording.folder import existing_record
from rowcast.models.recording.selection import Moment, select
from rowcast.models.tables.reading import FileOptions
from rowcast.workflows.drift import Drift, check_report_path, find_drift, write_report
from rowcast.workflows.records import as_frame, erase


@naming_file_errors()
def records(
    name: str,
    folder: FilePath,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    where: Names | Mapping[str, object] = (),
    delete: bool = False,
) -> pl.DataFrame:
    """The rows that servers have recorded for a model, oldest first.

    Args:
        since: A day or a time, which is in UTC unless it has a zone; or a time ago, such as "7d".
        until: The last day, or the time before which the rows end.
        where: The values that rows must have, as in `{"id": 17}`.
        delete: Erases the rows for good, without asking. It needs `where`.
    """
    if isinstance(where, Mapping):
        where = [f"{column}={'' if value is None else as_text(value)}" for column, value in where.items()]
    record = existing_record(as_path(folder), name)
    selection = select(since, until, as_names(where))
    rows = as_frame(record, selection)
    if delete:
        erase(record, selection)
    return rows


@naming_file_errors()
def drift(
    name: str,
    table: Table,
    *,
    version: int | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    output: FilePath | None = None,
    store: FilePath | None = None,
    **file: Unpack[FileKeywords],
) -> Drift:
    """Compares a table or a record folder with what a version was trained on. `output` is for an HTML report."""
    if output is not None:
        check_report_path(as_path(output))
    model = as_store(store).load(name, version)
    found = find_drift(model, as_source(table), select(since, until), FileOptions(**file))
    if output is not None:
        write_report(found, as_path(output))
    return found
