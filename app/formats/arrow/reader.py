"""Reads an Arrow IPC stream that a caller has sent."""

import io
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from rowcast.app.formats.arrow.sizes import check_arrow
from rowcast.app.formats.base import Rows, body_too_large, kept_positions
from rowcast.app.settings import Settings
from rowcast.models.errors import InvalidInputError, Problem
from rowcast.models.model import Model
from rowcast.models.tables.answers import kept_columns
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.table import CODED_TYPES, Table, from_frame


@dataclass(frozen=True)
class ArrowReader:
    model: Model
    keep: tuple[str, ...]
    settings: Settings

    def read(self, body: bytes, headers: Mapping[bytes, bytes]) -> Rows:
        table = _read_table(body, self.model, self.settings)
        x = MatrixReader(self.model.matcher, self.model.checks).unchecked(table)
        return Rows(x, len(x), kept=kept_columns(table, kept_positions(self.keep, table.header)))


def _read_table(body: bytes, model: Model, settings: Settings) -> Table:
    check_arrow(body, settings)
    try:
        frame = pl.read_ipc_stream(io.BufferedReader(io.BytesIO(body)))  # Given bytes, it would copy them whole.
        # A dictionary can repeat one long text in every row.
        dtypes = frame.dtypes
        coded = (frame.to_series(i).cat.len_bytes() for i, dtype in enumerate(dtypes) if type(dtype) in CODED_TYPES)
        size = sum(lengths.cast(pl.Int64).sum() for lengths in coded)
    except (Exception, pl.exceptions.PanicException):  # Polars meets damage with errors of many kinds.
        raise InvalidInputError("The body is not a readable Arrow IPC stream. Is it damaged?") from None
    if size > settings.max_body_bytes:
        raise body_too_large(settings.max_body_bytes)
    table = from_frame(frame, model.matcher)
    if not all(map(_holds_values, dtypes)):
        problems = [
            Problem(f"Must be {feature.type.allowed()}, not {cells.dtype.base_type()}.", column=feature.name)
            for feature, cells in zip(model.features, table.find(model.matcher), strict=True)
            if not _holds_values(cells.dtype)
        ]
        if problems:
            raise InvalidInputError(problems)
    return table


def _holds_values(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Null)
