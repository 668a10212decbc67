"""Turns what Python callers pass into what the workflows take."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypedDict

from narwhals.stable.v2.typing import IntoDataFrame

from rowcast.api.frames import Frame
from rowcast.models.recording.selection import Moment, select
from rowcast.models.store.store import Store
from rowcast.models.tables.files import Source
from rowcast.workflows.locations import usual_store
from rowcast.workflows.record_options import RecordOptions

FilePath = str | os.PathLike[str]
Table = FilePath | IntoDataFrame
Names = str | Iterable[str]
Markers = Names | Mapping[str, object]


class FileKeywords(TypedDict, total=False):
    """What a caller may say about a file. Each is the command-line option that has its name."""

    encoding: str | None
    sheet: str | None
    decimal: str | None


class PredictKeywords(FileKeywords, total=False):
    strategy: str | None
    explain: bool
    threshold: float | None
    keep: Names


def as_path(path: FilePath) -> Path:
    return Path(path).expanduser()


def as_store(store: FilePath | None) -> Store:
    return Store(usual_store() if store is None else as_path(store))


def as_source(table: Table) -> Source:
    if isinstance(table, str | os.PathLike):
        return as_path(table)
    return Frame(table).to_polars()


def as_sources(tables: Table | list[Table] | None) -> list[Source]:
    if tables is None:
        return []
    return list(map(as_source, tables if isinstance(tables, list) else [tables]))


def as_record_options(
    since: Moment | None, until: Moment | None, outcomes: Table | None, on: str | None
) -> RecordOptions:
    return RecordOptions(select(since, until), None if outcomes is None else as_source(outcomes), on)


def as_names(names: Names) -> tuple[str, ...]:
    """Columns' names, each once. A lone name needs no list, and pandas' names need not be text."""
    if isinstance(names, str):
        return (names,)
    return tuple(dict.fromkeys(map(str, names)))


def as_assignments(markers: Markers) -> tuple[str, ...]:
    """As `--missing` and `--date` take them. In a mapping, a column may have one value, a list of them, or None."""
    if not isinstance(markers, Mapping):
        return as_names(markers)
    assignments = []
    for column, given in markers.items():
        values = given if isinstance(given, list | tuple | set) else [given]
        assignments += [f"{column}={'none' if value is None else value}" for value in values or [None]]
    return tuple(assignments)
