"""Reads a CSV body as a file is read."""

import csv
import io
import re
import struct
from collections.abc import Iterator
from operator import itemgetter

import msgspec

from rowcast.app.formats.base import Places, Rows
from rowcast.app.formats.intake import Intake
from rowcast.app.formats.kept import kept_positions
from rowcast.models.arrays import FEW_ROWS
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.header import find_columns
from rowcast.models.tables.reading import FileOptions
from rowcast.models.tables.table import Table
from rowcast.models.tables.text import read_text

_NUMBER_FIELD = re.compile(rb'[,;\t|][ "]?-?[0-9][0-9.]{0,30}(?:[",;\t|]|$)')
_SHORT_BYTES = 16 * 1024
_MAX_HEADERS = 16
_ENTRIES = list[float]


class CsvReader:
    """A caller sends the same header each time, so once it is known, a few plain rows under it take a short way."""

    def __init__(self, intake: Intake, charset: str | None = None) -> None:
        self._intake = intake
        self._options = FileOptions(encoding=charset)
        self._known: dict[bytes, _KnownHeader] = {}
        features = intake.model.features
        self._has_short_way = (
            charset in (None, "utf-8")
            and not (intake.keep_all or intake.head)
            and len(features) > 1  # One name alone could be a title, and the header come later.
            and all(feature.thousands != "." for feature in features)  # What a point means then depends on the file.
        )

    def read(self, body: bytes) -> Rows:
        if len(body) <= _SHORT_BYTES:
            first_line, _, rest = body.partition(b"\n")
            known = self._known.get(first_line)
            if known and (rows := known.read(rest)):
                return rows
        return self.read_as_file(body)

    def read_as_file(self, body: bytes) -> Rows:
        _refuse_if_joined(body)
        return self._intake.from_text(self._blocks(body))

    def _blocks(self, body: bytes) -> Iterator[Table]:
        for table in read_text(io.BytesIO(body), self._intake.model.matcher, self._options):
            yield table
        if self._has_short_way and len(body) <= _SHORT_BYTES:
            self._remember(body.partition(b"\n")[0], table)

    def _remember(self, first_line: bytes, table: Table) -> None:
        parsed = _plain_rows(first_line)
        if parsed and [cell.strip() for cell in parsed[0]] == table.header and table.separator == ",":
            if len(self._known) >= _MAX_HEADERS:
                self._known.clear()
            self._known[first_line] = _KnownHeader(self._intake, table)


class _KnownHeader:
    """Reads the rows under one header without polars, whose calls cost far more than a few rows do."""

    def __init__(self, intake: Intake, table: Table) -> None:
        model = intake.model
        positions = find_columns(table.header, model.matcher)
        self._features_of = itemgetter(*positions)
        types = [feature.type for feature in model.features]
        self._parsers = [each.parse_text for each in types]
        self._not_plain = [(index, each.parse_text) for index, each in enumerate(types) if not each.is_plain_number]
        self._numbers = [position for each, position in zip(types, positions, strict=True) if each.is_quantity]
        self._with_words = [positions[index] for index in model.with_words]
        self._as_sent = [positions[index] for index in intake.as_sent]
        self._kept = kept_positions(intake.keep, table)
        self._pack = struct.Struct(f"{len(positions)}d").pack
        self._width = len(table.header)
        self._last_heading = table.header[-1].lower()
        self._most_rows = min(FEW_ROWS, intake.limits.max_rows)

    def read(self, content: bytes) -> Rows | None:
        """None unless each line is a full row of data, whose cells mean the same in any file."""
        rows = _plain_rows(content)
        if not rows or len(rows) > self._most_rows:
            return None
        has_quotes = b'"' in content
        packed = []
        for cells in rows:
            if len(cells) != self._width or not "".join(cells).strip():
                return None
            if cells[-1].lower().startswith(self._last_heading):
                return None  # It may be the header again.
            if has_quotes and any("," in cells[position] for position in self._numbers):
                return None
            packed.append(self._pack(*self._entries(cells)))
        return Rows(
            b"".join(packed),
            len(rows),
            kept={name: [cells[position] for cells in rows] for name, position in self._kept.items()},
            texts=[cells[position] for cells in rows for position in self._with_words],
            sent=[cells[position] for cells in rows for position in self._as_sent],
            places=Places("line", range(2, 2 + len(rows))),
        )

    def _entries(self, cells: list[str]) -> list[float]:
        """Numbers that are written as in JSON are left to msgspec, which reads them many times faster."""
        texts = self._features_of(cells)
        values: list[str | float] = list(texts)
        for index, parse in self._not_plain:
            values[index] = parse(texts[index])
        try:
            return msgspec.convert(values, _ENTRIES, strict=False)
        except msgspec.ValidationError:
            return [parse(text) for parse, text in zip(self._parsers, texts, strict=True)]


def _plain_rows(content: bytes) -> list[list[str]] | None:
    """The cells of each line, if the content is UTF-8 in which each line is one row."""
    if b"\0" in content:
        return None
    try:
        lines = [line.decode() for line in content.splitlines()]
        if b'"' not in content and b" " not in content:
            return [line.split(",") for line in lines]
        rows = list(csv.reader(lines, skipinitialspace=True, strict=True))
    except UnicodeDecodeError, csv.Error:
        return None
    return rows if len(rows) == len(lines) else None


def _refuse_if_joined(body: bytes) -> None:
    """A table that has lost its line breaks would pass for a header without rows, and get an empty answer."""
    is_one_line = b"\n" not in body and b"\r" not in body
    if is_one_line and _NUMBER_FIELD.search(body):
        raise InvalidInputError(
            "The CSV is one line, but it needs a header line and then rows. "
            "curl -d @FILE strips line breaks: use --data-binary @FILE."
        )
