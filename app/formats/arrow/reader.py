"""Reads an Arrow IPC stream that a caller has sent."""

import io
from dataclasses import dataclass

import polars as pl

from rowcast.app.formats.arrow.sizes import check_arrow
from rowcast.app.formats.base import BodyLimits, Rows
from rowcast.app.formats.frame import frame_rows
from rowcast.models.errors import InvalidInputError
from rowcast.models.model import Model
from rowcast.models.tables.columnar.mends import DAMAGE, arrow_stream_mends


@dataclass(frozen=True)
class ArrowReader:
    model: Model
    keep: tuple[str, ...]
    limits: BodyLimits
    as_sent: tuple[int, ...] = ()

    def read(self, body: bytes) -> Rows:
        check_arrow(body, self.limits)
        try:
            mends = arrow_stream_mends(body)
        except DAMAGE:
            raise InvalidInputError("The schema of the Arrow IPC stream cannot be read. Is it damaged?") from None
        return frame_rows(
            self.model, self.keep, self.as_sent, self.limits, lambda: _read(mends.applied_to(body)), mends
        )


def _read(body: bytes) -> pl.DataFrame:
    stream = io.BufferedReader(io.BytesIO(body))  # Given the bytes themselves, polars would copy them whole.
    return pl.read_ipc_stream(stream)
