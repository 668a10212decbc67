"""Writes CSV, Arrow, Parquet and xlsx answers, as files are written."""

import io
import json
from dataclasses import dataclass
from itertools import islice

import polars as pl

from rowcast.app.formats.base import CSV, PARQUET, XLSX, Output, Rows, shares
from rowcast.models.answer import Answer, FlatAnswer, flatten
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.tables.answers import to_frame, with_kept
from rowcast.models.tables.writing import write_csv
from rowcast.models.tables.xlsx_writing import to_xlsx

_CSV_TYPE = f"{CSV}; charset=utf-8"


@dataclass(frozen=True)
class TableWriter:
    media_type: str

    def write(self, answer: Answer, requests: list[Rows], strategy: str) -> list[Output]:
        contents = None
        if self.media_type == CSV and len(requests) > 1:
            contents = self._cut_from_one_csv(answer, requests)
        if contents is None:
            contents = [self._write(_frame(columns, [rows])) for rows, columns in shares(answer, requests)]
        media_type = _CSV_TYPE if self.media_type == CSV else self.media_type
        return [
            Output(content, media_type, skipped_rows=rows.skipped)
            for rows, content in zip(requests, contents, strict=True)
        ]

    def _cut_from_one_csv(self, answer: Answer, requests: list[Rows]) -> list[bytes] | None:
        """Calling polars costs as much as writing a hundred rows. None means that some cell has a line break."""
        if requests[0].kept and not all(isinstance(cells, list) for rows in requests for cells in _kept(rows)):
            return None  # Tables may give one column different types.
        frame = _frame(flatten(answer), requests)
        header, *lines = self._write(frame).splitlines(keepends=True)
        if len(lines) != frame.height:
            return None
        remaining = iter(lines)
        return [header + b"".join(islice(remaining, rows.count)) for rows in requests]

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


def _kept(rows: Rows) -> list[pl.Series | list[object]]:
    return list((rows.kept or {}).values())


def _frame(columns: FlatAnswer, requests: list[Rows]) -> pl.DataFrame:
    """The requests' kept columns, and then their answers."""
    pieces_by_column = zip(*map(_kept, requests), strict=True)
    kept = dict(zip(requests[0].kept or (), map(_as_series, pieces_by_column), strict=True))
    return with_kept(to_frame(columns), kept)


def _as_series(pieces: tuple[pl.Series | list[object], ...]) -> pl.Series:
    """A column kept from JSON may mix types, so it becomes text."""
    if isinstance(pieces[0], pl.Series):
        return pieces[0]
    cells = (cell for piece in pieces for cell in piece)
    texts = [cell if cell is None or isinstance(cell, str) else json.dumps(cell) for cell in cells]
    return pl.Series(texts, dtype=pl.String)
