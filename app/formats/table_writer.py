"""Writes CSV, Arrow, Parquet and xlsx answers, as files are written."""

import io
import json
from dataclasses import dataclass
from itertools import islice

import polars as pl

from rowcast.app.formats.base import CSV, PARQUET, XLSX, Output, Rows, kept_in_batch, shares
from rowcast.models.answer import Answer, FlatAnswer, flatten
from rowcast.models.arrays import FEW_ROWS
from rowcast.models.columns.names import beside
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.tables.answers import to_frame, with_kept
from rowcast.models.tables.writing import csv_lines, write_csv
from rowcast.models.tables.xlsx_writing import to_xlsx

_CSV_TYPE = f"{CSV}; charset=utf-8"


@dataclass(frozen=True)
class TableWriter:
    media_type: str

    def write(self, answer: Answer, requests: list[Rows], strategy: str) -> list[Output]:
        if self.media_type == CSV and all(map(_is_short, requests)):
            contents = _short_csvs(answer, requests)
        else:
            contents = [self._write(_frame(columns, rows)) for rows, columns in shares(answer, requests)]
        media_type = _CSV_TYPE if self.media_type == CSV else self.media_type
        return [
            Output(content, media_type, skipped_rows=rows.skipped)
            for rows, content in zip(requests, contents, strict=True)
        ]

    def _write(self, frame: pl.DataFrame) -> bytes:
        stream = io.BytesIO()
        if self.media_type == CSV:
            write_csv(frame, stream)
        elif self.media_type == PARQUET:
            frame.write_parquet(stream, compression="snappy", statistics=False)
        elif self.media_type == XLSX:
            try:
                return to_xlsx(frame.lazy())
            except RefusedError as error:
                raise InvalidInputError(str(error)) from None
        else:
            # Many Arrow libraries cannot read polars' newer string views.
            frame.write_ipc_stream(stream, compat_level=pl.CompatLevel.oldest())
        return stream.getvalue()


def _is_short(rows: Rows) -> bool:
    """Whether it has a few rows, and keeps no column of a table, which may be of any type."""
    return rows.count <= FEW_ROWS and not (rows.kept and pl.Series in map(type, rows.kept.values()))


def _short_csvs(answer: Answer, requests: list[Rows]) -> list[bytes]:
    columns = {name: column.tolist() for name, column in flatten(answer).items()}
    kept = beside(((name, _as_texts(cells)) for name, cells in kept_in_batch(requests)), columns)
    lines = iter(csv_lines(kept | columns))
    header = next(lines)
    return [(header + "".join(islice(lines, rows.count))).encode() for rows in requests]


def _frame(columns: FlatAnswer, rows: Rows) -> pl.DataFrame:
    kept = {
        name: cells if isinstance(cells, pl.Series) else pl.Series(_as_texts(cells), dtype=pl.String)
        for name, cells in (rows.kept or {}).items()
    }
    return with_kept(to_frame(columns), kept)


def _as_texts(cells: list[object]) -> list[str | None]:
    """A column kept from JSON may mix types, so it becomes text."""
    return [cell if cell is None or isinstance(cell, str) else json.dumps(cell) for cell in cells]
