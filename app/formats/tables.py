"""CSV and Arrow bodies and answers, through the same reader and writer as files."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from app.formats.arrow_sizes import check_arrow
from app.formats.base import CSV, Rows, as_buffer, body_too_large, shares, too_many_rows
from app.replies import Headers, Reply
from app.settings import Settings
from models.answer import Answer
from models.errors import MAX_PROBLEMS, InvalidInputError, Problem
from models.model import Model
from models.tables.matrix import MatrixReader
from models.tables.table import Table, from_frame
from models.tables.text import read_text
from models.tables.writing import kept_columns, to_frame, write_csv


@dataclass(frozen=True)
class TableReader:
    model: Model
    keep: tuple[str, ...]
    settings: Settings
    media_type: str
    charset: str | None

    def read(self, body: bytes, headers: Mapping[bytes, bytes]) -> Rows:
        reader = MatrixReader(self.model.matcher, self.model.checks)
        blocks, kept, count = [], [], 0
        problems: list[Problem] = []
        for table in self._tables(body):
            if count + len(table) > self.settings.max_rows:
                raise too_many_rows(self.settings.max_rows)
            decoded = reader.read(table)
            problems += (replace(p, row=count + (p.row or 0)) for p in islice(decoded.problems, MAX_PROBLEMS))
            if len(problems) >= MAX_PROBLEMS:
                break
            blocks.append(decoded.x)
            kept.append(kept_columns(table, self.keep))
            count += len(table)
        if problems:
            raise InvalidInputError(problems)
        columns = {name: pl.concat([block[name] for block in kept]) for name in kept[0]}
        return Rows(as_buffer(np.concatenate(blocks) if blocks[1:] else blocks[0]), count, kept=columns)

    def _tables(self, body: bytes) -> Iterator[Table]:
        if self.media_type == CSV:
            yield from read_text(io.BytesIO(body), self.model.matcher, self.charset)
            return
        check_arrow(body, self.settings.max_rows)
        try:
            frame = pl.read_ipc_stream(io.BytesIO(body))
            # Dictionaries and string views can repeat one long text in every row.
            texts = (cells for cells in frame if cells.dtype in (pl.String, pl.Categorical, pl.Enum))
            size = sum(cells.cast(pl.String).str.len_bytes().cast(pl.Int64).sum() for cells in texts)
        except (Exception, pl.exceptions.PanicException):
            raise InvalidInputError("The body is not a readable Arrow IPC stream. Is it damaged?") from None
        if size > self.settings.max_body_bytes:
            raise body_too_large(self.settings.max_body_bytes)
        yield from_frame(frame, self.model.matcher)


@dataclass(frozen=True)
class TableWriter:
    media_type: str

    def write(self, answer: Answer, requests: list[Rows], strategy: str, headers: Headers) -> list[Reply]:
        content_type = f"{CSV}; charset=utf-8" if self.media_type == CSV else self.media_type
        headers = ((b"content-type", content_type.encode()), *headers)
        replies = []
        for rows, columns in shares(answer, requests):
            frame, body = to_frame(columns, rows.kept or {}), io.BytesIO()
            if self.media_type == CSV:
                write_csv(frame, body)
            else:  # Many Arrow libraries cannot read polars' newer string views.
                frame.write_ipc_stream(body, compat_level=pl.CompatLevel.oldest())
            replies.append(Reply(200, headers, body.getvalue()))
        return replies
