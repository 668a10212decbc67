"""CSV and Arrow bodies and answers, through the same reader and writer as files."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from app.formats.arrow_reader import read_arrow
from app.formats.base import CSV, Rows, find_kept, shares, too_many_rows
from app.replies import Headers, Reply
from app.settings import Settings
from models.answer import Answer
from models.errors import MAX_PROBLEMS, InvalidInputError, Problem
from models.model import Model
from models.tables.matrix import MatrixReader
from models.tables.table import Table
from models.tables.text import read_text
from models.tables.writing import kept_columns, to_frame, write_csv

_NUMBER_FIELD = re.compile(rb'[,;\t|][ "]?-?[0-9][0-9.]{0,30}(?:[",;\t|]|$)')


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
            kept.append(self._kept(table))
            count += len(table)
        if problems:
            raise InvalidInputError(problems)
        columns = {name: pl.concat([block[name] for block in kept]) for name in kept[0]}
        return Rows(np.concatenate(blocks) if blocks[1:] else blocks[0], count, kept=columns)

    def _kept(self, table: Table) -> dict[str, pl.Series]:
        positions, problems = find_kept(self.keep, table.header)
        if problems:
            raise InvalidInputError(replace(problem, place="header") for problem in problems)
        return kept_columns(table, dict(zip(self.keep, positions, strict=True)))

    def _tables(self, body: bytes) -> Iterator[Table]:
        if self.media_type == CSV:
            # It would pass for a header without rows.
            if b"\n" not in body and b"\r" not in body and _NUMBER_FIELD.search(body):
                raise InvalidInputError(
                    "The CSV is one line, but it needs a header line and then rows. "
                    "curl -d @FILE strips line breaks: use --data-binary @FILE."
                )
            yield from read_text(io.BytesIO(body), self.model.matcher, self.charset)
        else:
            yield read_arrow(body, self.model, self.settings)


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
            frame, body = to_frame(columns, kept), io.BytesIO()
            if self.media_type == CSV:
                write_csv(frame, body)
            else:  # Many Arrow libraries cannot read polars' newer string views.
                frame.write_ipc_stream(body, compat_level=pl.CompatLevel.oldest())
            replies.append(Reply(200, headers, body.getvalue()))
        return replies
