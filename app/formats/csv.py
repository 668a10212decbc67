"""Reads a CSV body as a file is read. It checks values itself, to name their lines and to stop early."""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from rowcast.app.formats.base import Rows, kept_positions, too_many_rows
from rowcast.app.settings import Settings
from rowcast.models.errors import MAX_PROBLEMS, InvalidInputError, Problem
from rowcast.models.model import Model
from rowcast.models.tables.answers import kept_columns
from rowcast.models.tables.matrix import MatrixReader
from rowcast.models.tables.text import read_text

_NUMBER_FIELD = re.compile(rb'[,;\t|][ "]?-?[0-9][0-9.]{0,30}(?:[",;\t|]|$)')


@dataclass(frozen=True)
class CsvReader:
    model: Model
    keep: tuple[str, ...]
    settings: Settings
    charset: str | None

    def read(self, body: bytes, headers: Mapping[bytes, bytes]) -> Rows:
        if b"\n" not in body and b"\r" not in body and _NUMBER_FIELD.search(body):  # It would pass for a bare header.
            raise InvalidInputError(
                "The CSV is one line, but it needs a header line and then rows. "
                "curl -d @FILE strips line breaks: use --data-binary @FILE."
            )
        reader = MatrixReader(self.model.matcher, self.model.checks)
        blocks, kept, count = [], [], 0
        problems: list[Problem] = []
        for table in read_text(io.BytesIO(body), self.model.matcher, self.charset):
            if count + len(table) > self.settings.max_rows:
                raise too_many_rows(self.settings.max_rows)
            decoded = reader.read(table)
            problems += (replace(p, row=count + (p.row or 0)) for p in islice(decoded.problems, MAX_PROBLEMS))
            if len(problems) >= MAX_PROBLEMS:
                break
            blocks.append(decoded.x)
            kept.append(kept_columns(table, kept_positions(self.keep, table.header)))
            count += len(table)
        if problems:
            raise InvalidInputError(problems)
        columns = {name: pl.concat([block[name] for block in kept]) for name in kept[0]}
        return Rows(np.concatenate(blocks) if blocks[1:] else blocks[0], count, kept=columns)
