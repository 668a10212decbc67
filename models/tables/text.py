"""Reads delimited text as people save it, a block at a time."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO, TextIO

import numpy as np
import polars as pl
from charset_normalizer import from_bytes

from rowcast.models.columns.column import FEW_ROWS
from rowcast.models.columns.names import Matcher
from rowcast.models.errors import InvalidInputError, Problem
from rowcast.models.tables.table import (
    HEADER_SEARCH_LINES,
    Table,
    empty_table,
    from_rows,
    header_score,
    or_empty,
    read_header,
)

if TYPE_CHECKING:
    from _csv import Reader

BLOCK_CHARACTERS = 4_000_000
_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 100_000
_MAX_FIELDS = 1_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NOT_TEXT = (
    "This is not a table of text in {}. Save it as CSV in UTF-8, or name its encoding "
    "(--encoding on the command line, charset= in Content-Type)."
)

csv.field_size_limit(2**25)  # The default refuses long texts, which polars reads.


def read_text(stream: BinaryIO, expected: Matcher, encoding: str | None = None) -> Iterator[Table]:
    """`stream` must be seekable. The `expected` names find the header and the separator."""
    encoding = encoding or _detect_encoding(stream)
    try:
        text = io.TextIOWrapper(stream, encoding)
    except (LookupError, ValueError):
        raise InvalidInputError("That encoding is unknown. Use a name such as utf-8 or cp1251.") from None
    try:
        head = _head(text, encoding)
        index, separator = _find_header(head, expected)
        reader = _reader(chain(head[index:], text), separator)
        header = read_header(_next_row(reader, index + 1), expected, f"line {index + 1}")
        empty, line = empty_table(header, "line", separator), index + reader.line_num
        yield from or_empty(_blocks(text, "".join(head[line:]), line, empty), empty)
    except UnicodeError:
        raise InvalidInputError(_NOT_TEXT.format(encoding)) from None
    finally:
        if not stream.closed:
            text.detach()  # The stream is the caller's to close.


def _detect_encoding(stream: BinaryIO) -> str:
    sample = stream.read(32 * 2**20)
    while sample[-1:] >= b"\x80" and (more := stream.read(2)):  # Do not cut a character in two.
        sample += more
    stream.seek(0)
    # With no text to rate, the first that decodes wins. Rated, symbols in UTF-8 can lose to garbled Windows-1252.
    match = from_bytes(sample, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise InvalidInputError(_NOT_TEXT.format("UTF-8, UTF-16 or Windows-1252"))
    return match.encoding


def _head(text: TextIO, encoding: str) -> list[str]:
    head = [text.readline(_LONGEST_HEADER).removeprefix("\ufeff")]
    while len(head) < HEADER_SEARCH_LINES and head[-1].endswith("\n") and sum(map(len, head)) < _LONGEST_HEADER:
        head.append(text.readline(_LONGEST_HEADER))
    if any("\0" in line for line in head):
        raise InvalidInputError(_NOT_TEXT.format(encoding))
    return head


def _find_header(head: list[str], expected: Matcher) -> tuple[int, str]:
    best, found = (0, 0, 0), (0, ",")
    for index, line in enumerate(head):
        for separator in [separator for separator in _SEPARATORS if separator in line] or ",":
            cells = next(csv.reader(head[index:], delimiter=separator, skipinitialspace=True))  # A heading may wrap.
            score = header_score(cells, expected)
            if score > best:
                best, found = score, (index, separator)
        if best[0] == len(expected.columns) > 1:
            break
    if len(head[found[0]]) >= _LONGEST_HEADER:
        raise InvalidInputError(f"The header row may have at most {_LONGEST_HEADER:,} characters.")
    return found


def _reader(lines: Iterator[str], separator: str) -> "Reader":
    # Strict, or an unclosed quote would silently swallow the rows after it.
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _next_row(reader: Iterator[list[str]], line: int) -> list[str]:
    try:
        return next(reader, [])
    except csv.Error as error:
        message = f"Cannot be read ({error}). Look for a quote that is not closed, or text after a closing one."
        raise InvalidInputError([Problem(message, place=f"line {line}")]) from None


def _blocks(text: TextIO, start: str, line: int, empty: Table) -> Iterator[Table]:
    """The rows after `line`; `start` is the text that was read ahead."""
    while block := start + text.read(BLOCK_CHARACTERS) + (rest := text.readline()):
        start = ""
        count = block.count("\n") + (not block.endswith("\n"))
        if rest.count(empty.separator) > _MAX_FIELDS:  # Only a block's last line can be of any length.
            raise InvalidInputError(
                [Problem(f"A row may have at most {_MAX_FIELDS:,} fields.", place=f"line {line + count}")]
            )
        if count > FEW_ROWS and (table := _regular_block(block, count, line, empty)):
            yield table
            line += count
        else:
            reader = _reader(chain(io.StringIO(block), text), empty.separator)  # A quote may run past the block.
            yield from from_rows(empty, _numbered(reader, count, line))
            line += reader.line_num


def _numbered(reader: "Reader", count: int, line: int) -> Iterator[tuple[int, list[str]]]:
    while reader.line_num < count:
        number = line + reader.line_num + 1
        yield number, _next_row(reader, number)


def _regular_block(block: str, count: int, line: int, empty: Table) -> Table | None:
    """The block read by polars, if it is one full row a line, which polars reads as the csv module would."""
    separator, width = empty.separator, len(empty.header)
    first = next(csv.reader([block.lstrip("\n").partition("\n")[0]], delimiter=separator))
    fields = width + (len(first) == width + 1)  # Allow a trailing separator.
    quoted = '"' in block
    if len(block) < count * fields or (quoted and not _plainly_quoted(block, separator)):
        return None
    # A header of our own, so that polars takes the first bytes for neither a byte-order mark nor a signature.
    data = f"{separator.join(map(str, range(fields)))}\n{block}".encode()
    try:
        frame = pl.read_csv(data, separator=separator, infer_schema=False, empty_string_is_null=False)
    except pl.exceptions.PolarsError:
        return None
    if not quoted and " " in block:
        frame = frame.select(pl.all().str.strip_chars_start(" "))
    if frame.height != count or any((surplus != "").any() for surplus in frame.get_columns()[width:]):
        return None
    lines = np.arange(line + 1, line + 1 + count)
    if (frame.to_series(width - 1).str.strip_chars() == "").any():  # Polars pads short rows silently.
        filled = frame.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
        bare = pl.Series([block]).str.replace_all('"[^"]*"', "").str.split("\n")[0].head(count)
        if (filled & (bare.str.count_matches(separator, literal=True) < width - 1)).any():
            return None
        frame, lines = frame.filter(filled), lines[filled.to_numpy()]
    return replace(empty, columns=frame.get_columns()[:width], lines=lines)


def _plainly_quoted(block: str, separator: str) -> bool:
    """Whether quotes only enclose whole fields, within one line, and no field starts with a space."""
    field = f'(?:"(?:[^"\n]|"")*"|[^ "\n{separator}][^"\n{separator}]*)?'
    return bool(pl.Series([block]).str.contains(f"^(?:{field}[\n{separator}])*{field}$").item())
