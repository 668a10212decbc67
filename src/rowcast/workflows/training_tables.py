"""Reads the tables of one training, of which one may be a record, and makes one dataset of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from rowcast.models.arrays import Integers
from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.notes import Note
from rowcast.models.tables.data_rows import data_rows
from rowcast.models.tables.files import MAX_CELLS, Source, is_workbook, read_whole, source_name
from rowcast.models.tables.reading import FileOptions
from rowcast.models.tables.table import Table, concatenate
from rowcast.training import stacking
from rowcast.training.dataset import Dataset, to_dataset
from rowcast.training.recipe import Recipe
from rowcast.workflows.record_options import RecordOptions, is_folder


class BadTableError(InvalidInputError):
    def __init__(self, table: str, error: InvalidInputError) -> None:
        super().__init__(error.problems)
        self.table = table


@dataclass(frozen=True)
class _Named:
    name: str
    table: Table
    notes: Sequence[Note] = ()
    fingerprints: Integers | None = None  # Only a record has them.


@dataclass(frozen=True)
class Tables:
    """Its methods raise BadTableError."""

    parts: list[_Named]

    def without_totals(self, keep_rows: bool) -> Tables:
        parts = []
        for part in self.parts:
            if part.fingerprints is None:
                with _naming(part.name):
                    table, notes = data_rows(part.table, keep_rows)
                part = replace(part, table=table, notes=notes)
            parts.append(part)
        return Tables(parts)

    def to_infer_from(self) -> Table:
        return stacking.written_like_the_first([part.table for part in self.parts])

    def to_dataset(self, recipe: Recipe) -> Dataset:
        first = self.parts[0].table
        notes = [note for part in self.parts for note in part.notes]
        if len(self.parts) == 1:
            with _naming(self.parts[0].name):
                dataset = to_dataset(recipe, first, notes)
        else:
            tables = []
            for part in self.parts:
                with _naming(part.name):
                    tables.append(stacking.in_common_form(recipe, part.table, first))
            with _naming(" and ".join(part.name for part in self.parts)):
                dataset = to_dataset(recipe, concatenate(tables), notes)
            dataset = dataset.still_accepting(stacking.with_marks(recipe.features, first))
        recorded = next((part.fingerprints for part in self.parts if part.fingerprints is not None), None)
        return replace(dataset, recorded=recorded)


def read_tables(
    name: str,
    sources: Sequence[Source],
    features: Sequence[Column],
    targets: Sequence[Column],
    options: FileOptions,
    record: RecordOptions,
) -> Tables:
    """`features` is empty if they have yet to be worked out."""
    folder = record.folder_among(sources, name)
    files = [record.outcomes if is_folder(source) and record.outcomes is not None else source for source in sources]
    has_workbook = any(map(is_workbook, files))
    parts = []
    for source, file in zip(sources, files, strict=True):
        own_options = replace(options, sheet=None) if has_workbook and not is_workbook(file) else options
        if folder and is_folder(source):
            joined = record.join(folder, features, targets, own_options)
            title = f"{source_name(source)} with {source_name(file)}"
            parts.append(_Named(title, joined.table, joined.notes, joined.fingerprints))
        else:
            parts.append(_Named(source_name(source), read_whole(source, Matcher([*features, *targets]), own_options)))
        if len(parts) > 1 and sum(len(part.table) * len(part.table.header) for part in parts) > MAX_CELLS:
            raise RefusedError(f"The tables are too large to train on: the limit is {MAX_CELLS:,} cells in all.")
    return Tables(parts)


@contextmanager
def _naming(table: str) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise BadTableError(table, error) from None
