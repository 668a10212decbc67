"""Turns what Python callers pass into what the workflows take."""

import os
from collections.abc import Iterable
from pathlib import Path

from narwhals.stable.v2.typing import IntoDataFrame

from rowcast.api.frames import Frame
from rowcast.models.store.store import Store
from rowcast.models.tables.files import Source
from rowcast.workflows.locations import usual_store

FilePath = str | os.PathLike[str]
Table = FilePath | IntoDataFrame
Names = str | Iterable[str]


def as_path(path: FilePath) -> Path:
    return Path(path).expanduser()


def as_store(store: FilePath | None) -> Store:
    return Store(usual_store() if store is None else as_path(store))


def as_source(table: Table) -> Source:
    if isinstance(table, str | os.PathLike):
        return as_path(table)
    return Frame(table).to_polars()


def as_names(names: Names) -> tuple[str, ...]:
    """Columns' names, each once. A lone name needs no list, and pandas' names need not be text."""
    if isinstance(names, str):
        return (names,)
    return tuple(dict.fromkeys(map(str, names)))
