"""Reads an Arrow IPC stream that a caller has sent."""

import io
from dataclasses import dataclass

import polars as pl

from rowcast.app.formats.arrow.sizes import check_arrow
from rowcast.app.formats.base import Rows
from rowcast.app.formats.intake import Intake
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.columnar.mends import DAMAGE, arrow_stream_mends


@dataclass(frozen=True)
class ArrowReader:
    intake: Intake

    def read(self, body: bytes) -> Rows:
        batch = check_arrow(body, self.intake.limits)
        try:
            mends = arrow_stream_mends(body)
        except DAMAGE:
            raise InvalidInputError("The schema of the Arrow IPC stream cannot be read. Is it damaged?") from None
        # polars would copy the numbers three times on their way to the same matrix.
        if batch and self.intake.takes_as_it_is(mends.names) and (x := batch.as_matrix()) is not None:
            return Rows(x, len(x))
        return self.intake.from_columns(lambda: _read(mends.applied_to(body)), mends)


def _read(body: bytes) -> pl.DataFrame:
    stream = io.BufferedReader(io.BytesIO(body))  # Given the bytes themselves, polars would copy them whole.
    return pl.read_ipc_stream(stream)
