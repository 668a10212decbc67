"""Reads a CSV body as a file is read."""

import io
import re
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from rowcast.app.formats.base import Rows, too_many_rows
from rowcast.app.formats.frame import sent_columns
from rowcast.app.formats.kept import kept_positions
from rowcast.models.errors import MAX_PROBLEMS, InvalidInputError, Problem
from rowcast.models.model import Model
from rowcast.models.tables.answers import kept_columns
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.reading import FileOptions
from rowcast.models.tables.text import read_text

_NUMBER_FIELD = re.compile(rb'[,;\t|][ "]?-?[0-9][0-9.]{0,30}(?:[",;\t|]|$)')


@dataclass(frozen=True)
class CsvReader:
    """It checks values itself, so that it can name their lines and stop at the first few faults."""

    model: Model
    keep: tuple[str, ...]
    max_rows: int
    charset: str | None
    as_sent: tuple[int, ...] = ()

    def read(self, body: bytes) -> Rows:
        _refuse_if_joined(body)
        reader = MatrixReader(self.model.matcher, self.model.checks)
        blocks = []
        text_blocks = []
        kept_blocks = []
        sent_blocks = []
        problems: list[Problem] = []
        count = 0
        for table in read_text(io.BytesIO(body), self.model.matcher, FileOptions(encoding=self.charset)):
            if count + len(table) > self.max_rows:
                raise too_many_rows(self.max_rows)
            decoded = reader.read(table)
            for problem in islice(decoded.problems, MAX_PROBLEMS):
                problems.append(replace(problem, row=count + (problem.row or 0)))
            if len(problems) >= MAX_PROBLEMS:
                break
            blocks.append(decoded.x)
            if decoded.texts is not None:
                text_blocks.append(decoded.texts)
            kept_blocks.append(kept_columns(table, kept_positions(self.keep, table)))
            sent_blocks.append(sent_columns(self.model, self.as_sent, table))
            count += len(table)
        if problems:
            raise InvalidInputError(problems)
        x = np.concatenate(blocks) if len(blocks) > 1 else blocks[0]
        kept = {name: pl.concat([block[name] for block in kept_blocks]) for name in self.keep}
        texts = np.concatenate(text_blocks) if text_blocks else None
        sent = [pl.concat(pieces) for pieces in zip(*sent_blocks, strict=True)]
        return Rows(x, count, kept=kept, texts=texts, skipped=table.reading.skipped_rows, sent=sent)


def _refuse_if_joined(body: bytes) -> None:
    """A table that has lost its line breaks would pass for a header without rows, and get an empty answer."""
    is_one_line = b"\n" not in body and b"\r" not in body
    if is_one_line and _NUMBER_FIELD.search(body):
        raise InvalidInputError(
            "The CSV is one line, but it needs a header line and then rows. "
            "curl -d @FILE strips line breaks: use --data-binary @FILE."
        )
