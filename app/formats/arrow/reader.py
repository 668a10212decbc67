"""Reads an Arrow IPC stream that a caller has sent."""

import io
from dataclasses import dataclass

import polars as pl

from rowcast.app.formats.arrow.sizes import check_arrow
from rowcast.app.formats.base import BodyLimits, Rows, body_too_large
from rowcast.app.formats.kept import kept_positions
from rowcast.models.errors import InvalidInputError, Problem
from rowcast.models.model import Model
from rowcast.models.tables.answers import kept_columns
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.table import CODED_TYPES, Table, from_frame


@dataclass(frozen=True)
class ArrowReader:
    model: Model
    keep: tuple[str, ...]
    limits: BodyLimits

    def read(self, body: bytes) -> Rows:
        check_arrow(body, self.limits)
        frame, dtypes = self._read_frame(body)
        table = from_frame(frame, self.model.matcher)
        if not all(map(_holds_values, dtypes)):
            self._check_feature_types(table)
        x = MatrixReader(self.model.matcher, self.model.checks).unchecked(table)
        kept = kept_columns(table, kept_positions(self.keep, table.header))
        return Rows(x, len(x), kept=kept)

    def _read_frame(self, body: bytes) -> tuple[pl.DataFrame, list[pl.DataType]]:
        try:
            stream = io.BufferedReader(io.BytesIO(body))  # Given the bytes themselves, polars would copy them whole.
            frame = pl.read_ipc_stream(stream)
            dtypes = frame.dtypes
            # A dictionary can repeat one long text in every row, so its size is known only now.
            coded = [frame.to_series(index) for index, dtype in enumerate(dtypes) if type(dtype) in CODED_TYPES]
            text_bytes = sum(cells.cat.len_bytes().cast(pl.Int64).sum() for cells in coded)
        except (Exception, pl.exceptions.PanicException):  # polars meets damage with errors of many kinds.
            raise InvalidInputError("The body is not a readable Arrow IPC stream. Is it damaged?") from None
        if text_bytes > self.limits.max_bytes:
            raise body_too_large(self.limits.max_bytes)
        return frame, dtypes

    def _check_feature_types(self, table: Table) -> None:
        """Other columns may be of any type, since they are not read."""
        problems = []
        for feature, cells in zip(self.model.features, table.find(self.model.matcher), strict=True):
            if not _holds_values(cells.dtype):
                message = f"Must be {feature.type.allowed()}, not {cells.dtype.base_type()}."
                problems.append(Problem(message, column=feature.name))
        if problems:
            raise InvalidInputError(problems)


def _holds_values(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Null)
