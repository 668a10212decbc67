"""Writes CSV and Arrow answers, as files are written."""

import io
import json
from dataclasses import dataclass

import polars as pl

from rowcast.app.formats.base import CSV, Rows, shares
from rowcast.app.http.replies import Headers, Reply
from rowcast.models.answer import Answer
from rowcast.models.tables.answers import to_frame, with_kept
from rowcast.models.tables.writing import write_csv


def _as_series(cells: pl.Series | list[object]) -> pl.Series:
    """A column kept from JSON may mix types, so it becomes text."""
    if isinstance(cells, pl.Series):
        return cells
    return pl.Series([c if c is None or isinstance(c, str) else json.dumps(c) for c in cells], dtype=pl.String)


@dataclass(frozen=True)
class TableWriter:
    media_type: str

    def write(self, answer: Answer, requests: list[Rows], strategy: str, headers: Headers) -> list[Reply]:
        content_type = f"{CSV}; charset=utf-8" if self.media_type == CSV else self.media_type
        headers = ((b"content-type", content_type.encode()), *headers)
        replies = []
        for rows, columns in shares(answer, requests):
            kept = {name: _as_series(cells) for name, cells in (rows.kept or {}).items()}
            frame, body = with_kept(to_frame(columns), kept), io.BytesIO()
            if self.media_type == CSV:
                write_csv(frame, body)
            else:  # Many Arrow libraries cannot read polars' newer string views.
                frame.write_ipc_stream(body, compat_level=pl.CompatLevel.oldest())
            replies.append(Reply(200, headers, body.getvalue()))
        return replies
