"""Writes CSV, Arrow and Parquet answers, as files are written."""

import io
import json
from dataclasses import dataclass

import polars as pl

from rowcast.app.formats.base import CSV, PARQUET, Output, Rows, shares
from rowcast.models.answer import Answer
from rowcast.models.tables.answers import to_frame, with_kept
from rowcast.models.tables.writing import write_csv


@dataclass(frozen=True)
class TableWriter:
    media_type: str

    def write(self, answer: Answer, requests: list[Rows], strategy: str) -> list[Output]:
        outputs = []
        for rows, columns in shares(answer, requests):
            kept = {name: _as_series(cells) for name, cells in (rows.kept or {}).items()}
            output = self._write(with_kept(to_frame(columns), kept))
            output.skipped_rows = rows.skipped
            outputs.append(output)
        return outputs

    def _write(self, frame: pl.DataFrame) -> Output:
        stream = io.BytesIO()
        if self.media_type == CSV:
            write_csv(frame, stream)
            return Output(stream.getvalue(), f"{CSV}; charset=utf-8")
        if self.media_type == PARQUET:
            frame.write_parquet(stream, compression="snappy", statistics=False)
        else:
            # Many Arrow libraries cannot read polars' newer string views.
            frame.write_ipc_stream(stream, compat_level=pl.CompatLevel.oldest())
        return Output(stream.getvalue(), self.media_type)


def _as_series(cells: pl.Series | list[object]) -> pl.Series:
    """A column kept from JSON may mix types, so it becomes text."""
    if isinstance(cells, pl.Series):
        return cells
    texts = [cell if cell is None or isinstance(cell, str) else json.dumps(cell) for cell in cells]
    return pl.Series(texts, dtype=pl.String)
