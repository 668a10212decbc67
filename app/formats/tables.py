"""CSV and Arrow bodies and answers, through the same reader and writer as files."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from app.formats.arrow_sizes import check_arrow
from app.formats.base import CSV, Rows, body_too_large, find_kept, shares, too_many_rows
from app.replies import Headers, Reply
from app.settings import Settings
from models.answer import Answer
from models.errors import MAX_PROBLEMS, InvalidInputError, Problem
from models.model import Model
from models.tables.matrix import MatrixReader
from models.tables.table import CODED_TYPES, Table, from_frame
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
            kept.append(self._kept(table))
            count += len(table)
        if problems:
            raise InvalidInputError(problems)
        columns = {name: pl.concat([block[name] for block in kept]) for name in kept[0]}
        return Rows(np.concatenate(blocks) if blocks[1:] else blocks[0], count, kept=columns)

    def _kept(self, table: Table) -> dict[str, pl.Series]:
        find_kept(self.keep, table.header)  # It refuses a column that is named twice.
        kept = kept_columns(table, self.keep)
        for name, cells in kept.items():
            with _refusing(f"The column {name[:80]!r} cannot be kept: it must hold text, numbers or real dates."):
                if cells.dtype.is_temporal():
                    cells.min(), cells.max()  # These fail outside the calendar.
                elif not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
                    kept[name] = cells.cast(pl.String)
        return kept

    def _tables(self, body: bytes) -> Iterator[Table]:
        if self.media_type == CSV:
            yield from read_text(io.BytesIO(body), self.model.matcher, self.charset)
            return
        check_arrow(body, self.settings)
        with _refusing("The body is not a readable Arrow IPC stream. Is it damaged?"):
            frame = pl.read_ipc_stream(body)
            # A dictionary can repeat one long text in every row.
            dtypes = frame.dtypes
            coded = (frame.to_series(i).cat.len_bytes() for i, dtype in enumerate(dtypes) if type(dtype) in CODED_TYPES)
            size = sum(lengths.cast(pl.Int64).sum() for lengths in coded)
        if size > self.settings.max_body_bytes:
            raise body_too_large(self.settings.max_body_bytes)
        table = from_frame(frame, self.model.matcher)
        if not all(map(_holds_values, dtypes)):
            found = zip(self.model.features, table.find(self.model.matcher), strict=True)
            problems = [
                Problem(f"Must be {feature.allowed()}, not {cells.dtype.base_type()}.", column=feature.name)
                for feature, cells in found
                if not _holds_values(cells.dtype)
            ]
            if problems:
                raise InvalidInputError(problems)
        yield table


def _holds_values(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Null)


@contextmanager
def _refusing(message: str) -> Iterator[None]:
    """Polars meets damaged data with errors of many kinds, and with panics, which are no `Exception`."""
    try:
        yield
    except (Exception, pl.exceptions.PanicException):
        raise InvalidInputError(message) from None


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
