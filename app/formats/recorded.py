"""Turns answered batches into the rows of a record."""

import math
from collections.abc import Sequence
from itertools import chain, groupby

import numpy as np
import polars as pl

from rowcast.app.formats.base import Answered, Rows
from rowcast.models.answer import Coded, flatten
from rowcast.models.arrays import Floats
from rowcast.models.columns.column import Feature
from rowcast.models.columns.text import as_text
from rowcast.models.recording import columns
from rowcast.models.recording.parquet import ROW_KEY
from rowcast.models.tables.cells import as_texts


def to_rows(batches: list[Answered]) -> pl.DataFrame:
    """The batches have the same `shape`."""
    model = batches[0].model
    requests = [rows for batch in batches for rows in batch.requests]
    inputs = _kept(requests, batches[0]) | _features(requests, batches)
    names = columns.answer_columns(model)
    return pl.DataFrame(
        _bookkeeping(requests, batches)
        | {columns.input_column(name): cells for name, cells in inputs.items()}
        | {names.get(field, field): cells for field, cells in _answers(batches).items()}
    )


def _bookkeeping(requests: list[Rows], batches: list[Answered]) -> dict[str, pl.Series]:
    counts = np.array([rows.count for rows in requests])
    request_of_row = np.repeat(np.arange(len(counts)), counts)
    total = len(request_of_row)
    times = np.repeat([batch.microseconds for batch in batches], [len(batch.x) for batch in batches])
    ids = pl.Series(list(chain.from_iterable(batch.request_ids for batch in batches)), dtype=pl.Binary)
    first_rows = np.cumsum(counts) - counts
    return {
        columns.TIME: pl.Series(times).cast(ROW_KEY[columns.TIME]),
        columns.REQUEST_ID: ids.cast(pl.String).gather(request_of_row),
        columns.ROW: pl.Series(np.arange(total) - first_rows[request_of_row]),
        columns.VERSION: pl.repeat(batches[0].model.version, total, dtype=pl.Int64, eager=True),
        columns.STRATEGY: pl.repeat(batches[0].strategy, total, eager=True),
    }


def _kept(requests: list[Rows], first: Answered) -> dict[str, pl.Series]:
    """A kept column that is a feature is recorded once, as the feature."""
    if requests[0].keeps_all:
        return {}
    names = [name for name in requests[0].kept or () if not first.model.matcher.claims([name])]
    return {name: _texts([(rows.kept or {})[name] for rows in requests]) for name in names}


def _features(requests: list[Rows], batches: list[Answered]) -> dict[str, pl.Series]:
    model = batches[0].model
    x = np.concatenate([batch.x for batch in batches])
    lost = columns.lost_in_entries(model)
    sent = dict(zip(lost, _sent(requests, len(lost)), strict=True))
    return {
        feature.name: _feature(feature, x[:, index], sent.get(index)) for index, feature in enumerate(model.features)
    }


def _feature(feature: Feature, entries: Floats, sent: pl.Series | None) -> pl.Series:
    if sent is not None and columns.is_recorded_as_text(feature):
        return sent
    numbers = pl.Series(entries).fill_nan(None)
    if not feature.type.is_quantity:
        return numbers.cast(pl.Boolean)
    if sent is None:
        return numbers
    # A marker for a gap, such as -999, is a blank among the entries.
    return numbers.fill_null(sent.str.strip_chars().cast(pl.Float64, strict=False).fill_nan(None))


def _sent(requests: list[Rows], width: int) -> list[pl.Series]:
    if not width:
        return []
    runs: list[list[pl.Series]] = []
    for is_table, alike in groupby(requests, key=_is_table):
        if is_table:
            runs += (list(rows.sent) for rows in alike)
        else:
            cells = list(chain.from_iterable(rows.sent for rows in alike))
            runs.append([_from_values(cells[position::width]) for position in range(width)])
    return [_texts(pieces) for pieces in zip(*runs, strict=True)]


def _is_table(rows: Rows) -> bool:
    return bool(rows.sent) and isinstance(rows.sent[0], pl.Series)


def _texts(pieces: Sequence[pl.Series | list[object]]) -> pl.Series:
    """One column of text, from tables' columns and lists of values."""
    texts: list[pl.Series] = []
    for kind, alike in groupby(pieces, key=type):
        if kind is list:
            texts.append(_from_values(list(chain.from_iterable(alike))))
        else:
            texts += (as_texts(pl.Series(cells)) for cells in alike)
    return pl.concat(texts)


def _from_values(values: list[object]) -> pl.Series:
    try:
        return pl.Series(values, dtype=pl.String)
    except TypeError, ValueError:
        return pl.Series(list(map(_text, values)), dtype=pl.String)


def _text(value: object) -> str | None:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    return as_text(value).encode(errors="replace").decode()  # JSON can spell half of a surrogate pair.


def _answers(batches: list[Answered]) -> dict[str, pl.Series]:
    flats = [flatten(batch.answer) for batch in batches]
    return {field: _joined([flat[field] for flat in flats]) for field in flats[0]}


def _joined(pieces: list[Floats | Coded]) -> pl.Series:
    coded = [piece for piece in pieces if isinstance(piece, Coded)]
    if not coded:
        return pl.Series(np.concatenate([np.asarray(piece) for piece in pieces]))
    # Each piece has its own values, so its codes move up by the number of values before them.
    sizes = np.array([len(piece.values) for piece in coded])
    shifts = np.repeat(np.cumsum(sizes) - sizes, [len(piece.codes) for piece in coded])
    values = pl.Series([value for piece in coded for value in piece.values], dtype=pl.String)
    return values.gather(np.concatenate([piece.codes for piece in coded]) + shifts)
