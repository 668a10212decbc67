"""Joins recorded rows with what really happened."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rowcast.models.arrays import Integers
from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.names import fold
from rowcast.models.errors import InvalidInputError
from rowcast.models.notes import Note, counted
from rowcast.models.recording.columns import REQUEST_ID, ROW, TIME, input_column
from rowcast.models.recording.folder import RecordFolder
from rowcast.models.recording.reading import first_filled, inputs_of, read_record
from rowcast.models.recording.selection import Selection, require_column, spellings_of
from rowcast.models.tables.cells import as_keys, unnamed
from rowcast.models.tables.data_rows import data_rows
from rowcast.models.tables.files import Source, read_whole, source_name
from rowcast.models.tables.header import find_columns, find_named
from rowcast.models.tables.reading import FileOptions
from rowcast.models.tables.table import Table

# Two of the answer's possible names, which therefore no input has.
_KEY = "predicted_"
_OUTCOME = "probability_"


@dataclass(frozen=True)
class Outcomes:
    """A table of what really happened, and the column that it shares with the record."""

    source: Source
    on: str
    options: FileOptions


@dataclass(frozen=True)
class Joined:
    """The record's inputs beside the outcomes' targets. The table's lines are those of the outcomes.

    Attributes:
        fingerprints: A number for each row, which tells it from the record's others and reveals none of its values.
    """

    table: Table
    notes: list[Note]
    fingerprints: Integers


def join(
    folder: RecordFolder,
    selection: Selection,
    outcomes: Outcomes,
    features: Sequence[Column],
    targets: Sequence[Column],
) -> Joined:
    """Each outcome meets the latest row that has its key. Of the outcomes' columns, only the `targets` are taken."""
    expected = Matcher([*targets, Column(name=outcomes.on)])
    table, notes = data_rows(read_whole(outcomes.source, expected, outcomes.options), keep_rows=True)
    answers = _target_positions(table, targets, outcomes)
    is_by_request = fold(outcomes.on) == fold(REQUEST_ID)
    is_by_row = is_by_request and ROW in map(fold, table.header)
    keys = as_keys(table.columns[find_named(table.header, outcomes.on, "--on")])
    if is_by_row:
        keys += " " + as_keys(table.columns[find_named(table.header, ROW, "--on")])
    position_of_key = _positions(table, keys, answers, outcomes)

    found: list[pl.DataFrame] = []
    recorded = 0
    matched = 0
    for block in read_record(folder, replace(selection, traffic_only=True)):
        rows = block.rows.with_columns(_record_keys(block.rows, outcomes.on, is_by_row).alias(_KEY))
        recorded += rows.height
        rows = rows.join(position_of_key, on=_KEY, maintain_order="left")
        matched += rows.height
        if is_by_request and not is_by_row and rows[ROW].max():
            raise InvalidInputError(
                f"Some requests held several rows, so {source_name(outcomes.source)} needs a column `row` beside "
                "`request_id` to say which of them each outcome is for."
            )
        found.append(rows)
        if sum(map(len, found)) > 2 * len(position_of_key):
            found = [_latest(found)]
    rows = _latest(found)
    if rows.is_empty():
        raise InvalidInputError(
            f"None of the {counted(recorded, 'recorded row')} has an outcome in {source_name(outcomes.source)} "
            f"by {outcomes.on!r}. Check that both spell their keys alike, and --since and --until."
        )

    notes.append(_account(rows.height, recorded, matched, len(position_of_key), keys.null_count(), outcomes.on))
    # A caller may have sent a guess at the target, or kept a column of that name. Only the outcome counts.
    is_target = Matcher(targets).claims
    inputs = [cells for cells in inputs_of(rows, Matcher(features)) if not is_target([cells.name])]
    positions = rows[_OUTCOME]
    header = [*(cells.name for cells in inputs), *(table.header[position] for position in answers)]
    columns = [*map(unnamed, inputs), *(table.columns[position].gather(positions) for position in answers)]
    joined = replace(table, header=header, columns=columns, lines=table.lines[positions.to_numpy()])
    return Joined(joined, notes, _fingerprints(rows))


def _fingerprints(rows: pl.DataFrame) -> Integers:
    """Versions store them, so this must never change. polars' own hashes differ between its releases."""
    names = pl.format("{} {} {}", pl.col(TIME).dt.epoch("us"), ROW, REQUEST_ID).cast(pl.Binary)
    digests = [hashlib.blake2b(name, digest_size=8).digest() for name in rows.select(names).to_series()]
    return np.frombuffer(b"".join(digests), "<i8")


def _target_positions(table: Table, targets: Sequence[Column], outcomes: Outcomes) -> list[int]:
    present = [target for target in targets if Matcher([target]).claims(table.header)]
    if not present:
        raise InvalidInputError(
            f"{source_name(outcomes.source)} has no column {targets[0].name!r} to say what really happened."
        )
    return sorted({find_columns(table.header, Matcher([target]), table.header_line)[0] for target in present})


def _positions(table: Table, keys: pl.Series, answers: list[int], outcomes: Outcomes) -> pl.DataFrame:
    """Each key that has an outcome, and the first row that gives it. Rows that disagree are an error."""
    values = {f"answer {position}": as_keys(table.columns[position]) for position in answers}
    rows = pl.DataFrame({_KEY: keys, **values}).with_row_index(_OUTCOME)
    rows = rows.filter(pl.col(_KEY).is_not_null(), pl.any_horizontal(pl.col(list(values)).is_not_null()))
    if rows.is_empty():
        raise InvalidInputError(f"{source_name(outcomes.source)} has no row with both a key and an outcome.")
    different = rows.unique([_KEY, *values], keep="first", maintain_order=True)
    rivals = different.filter(pl.col(_KEY).is_duplicated())
    if not rivals.is_empty():
        key = rivals[_KEY][0]
        one, other, *_ = rivals.filter(pl.col(_KEY) == key)[_OUTCOME]
        raise InvalidInputError(
            f"{source_name(outcomes.source)}: {table.place(one)} and {table.place(other)} disagree on the outcome "
            f"of {outcomes.on} {key[:40]!r}. Keep one outcome for each key."
        )
    return different.select(_KEY, _OUTCOME)


def _record_keys(rows: pl.DataFrame, on: str, is_by_row: bool) -> pl.Series:
    name = REQUEST_ID if fold(on) == fold(REQUEST_ID) else input_column(on)
    require_column(name, rows.columns, "--on")
    keys = as_keys(first_filled([rows[column] for column in spellings_of(name, rows.columns)]))
    return keys + " " + rows[ROW].cast(pl.String) if is_by_row else keys


def _latest(blocks: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(blocks).unique(_KEY, keep="last", maintain_order=True)


def _account(joined: int, recorded: int, matched: int, outcomes: int, without_key: int, on: str) -> Note:
    text = (
        f"Joined {counted(joined, 'row')} by {on!r}. Without a partner: "
        f"{counted(recorded - matched, 'recorded row')} and {counted(outcomes + without_key - joined, 'outcome')}."
    )
    if matched > joined:
        text += f" Left out {counted(matched - joined, 'earlier record')} of the same keys."
    return Note(text)
