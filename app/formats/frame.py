"""Turns the frame of an Arrow or Parquet body into rows."""

from collections.abc import Callable

import polars as pl

from rowcast.app.formats.base import BodyLimits, Rows, body_too_large
from rowcast.app.formats.kept import kept_positions
from rowcast.models.errors import InvalidInputError
from rowcast.models.model import Model
from rowcast.models.tables.answers import kept_columns
from rowcast.models.tables.columnar.mends import Mends
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.table import CODED_TYPES, Table, from_frame


def frame_rows(
    model: Model,
    keep: tuple[str, ...],
    as_sent: tuple[int, ...],
    limits: BodyLimits,
    read: Callable[[], pl.DataFrame],
    mends: Mends,
) -> Rows:
    """`read` has polars read the body, to which the `mends` have been applied."""
    try:
        frame = mends.with_wall_clocks(read())
        text_bytes = _text_bytes(frame)
    except Exception, pl.exceptions.PanicException:  # polars meets damage with errors of many kinds.
        raise InvalidInputError("The body is not a readable table of its Content-Type. Is it damaged?") from None
    if text_bytes > limits.max_bytes:
        raise body_too_large(limits.max_bytes)
    table = from_frame(frame, model.matcher, names=mends.names)
    reader = MatrixReader(model.matcher, model.checks)
    x = reader.unchecked(table)
    kept = kept_columns(table, kept_positions(keep, table))
    return Rows(x, len(x), kept=kept, texts=reader.texts(table, x), sent=sent_columns(model, as_sent, table))


def sent_columns(model: Model, as_sent: tuple[int, ...], table: Table) -> list[pl.Series]:
    if not as_sent:
        return []
    columns = table.find(model.matcher)
    return [columns[index] for index in as_sent]


def _text_bytes(frame: pl.DataFrame) -> int:
    """A dictionary can repeat one long text in every row, so its size is known only once it has been read."""
    total = 0
    for index, dtype in enumerate(frame.dtypes):
        if type(dtype) in CODED_TYPES:
            total += int(frame.to_series(index).cat.len_bytes().cast(pl.Int64).sum())
        elif type(dtype) is pl.String:
            total += int(frame.to_series(index).str.len_bytes().cast(pl.Int64).sum())
    return total
