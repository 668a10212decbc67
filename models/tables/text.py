"""Reads delimited text as people save it, a block at a time."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, BinaryIO, TextIO

from charset_normalizer import from_bytes

from rowcast.models.arrays import FEW_ROWS
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError, at_line
from rowcast.models.notes import Note, sample_of
from rowcast.models.tables.header import HEADER_SEARCH_LINES, HeaderScore, header_score, read_header
from rowcast.models.tables.reading import NO_OPTIONS, FileOptions, Reading
from rowcast.models.tables.regular_text import read_regular
from rowcast.models.tables.table import Table, data_blocks, empty_table, from_rows

if TYPE_CHECKING:
    from _csv import Reader

BLOCK_CHARACTERS = 4_000_000
_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 100_000
_LONGEST_FIELD = 2**25
_MAX_FIELDS = 1_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NOT_ASCII = re.compile(rb"[\x80-\xff][\w\x80-\xff]{0,20}")
_WORD_END = re.compile(rb"\w*\Z")
_NOT_TEXT = (
    "This is not a table of text in {}. Save it as CSV in UTF-8, or name its encoding "
    "(--encoding on the command line, charset= in Content-Type)."
)


def read_text(stream: BinaryIO, expected: Matcher, options: FileOptions = NO_OPTIONS) -> Iterator[Table]:
    """`stream` must be seekable, and is left open. The `expected` names find the header and the separator."""
    # The csv module's limit refuses long texts that polars reads. It is the whole process's, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
    reading = Reading(options)
    encoding = options.encoding or _detect_encoding(stream, reading)
    try:
        text = io.TextIOWrapper(stream, encoding)
    except LookupError, ValueError:
        raise InvalidInputError("That encoding is unknown. Use a name such as utf-8 or cp1251.") from None
    try:
        yield from _read_decoded(text, expected, encoding, reading)
    except UnicodeError:
        raise InvalidInputError(_NOT_TEXT.format(encoding)) from None
    finally:
        if not stream.closed:
            text.detach()  # Otherwise the wrapper would close the stream when it is collected.


def _detect_encoding(stream: BinaryIO, reading: Reading) -> str:
    sample = stream.read(32 * 2**20)
    # The sample must not end in the middle of a character.
    while sample[-1:] >= b"\x80" and (more := stream.read(2)):
        sample += more
    stream.seek(0)
    # With a chunk size of 0 there is no text to rate, so the first encoding that decodes wins. If they were
    # rated, symbols in UTF-8 could lose to garbled Windows-1252.
    match = from_bytes(sample, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise InvalidInputError(_NOT_TEXT.format("UTF-8, UTF-16 or Windows-1252"))
    if match.encoding == "cp1252":
        reading.assumptions.append(_code_page_note(sample))
    return match.encoding


def _code_page_note(sample: bytes) -> Note:
    """Any code page decodes as Windows-1252, and only a person can tell whether the words come out right."""
    words: dict[str, None] = {}
    for found in islice(_NOT_ASCII.finditer(sample), 100):
        before = _WORD_END.findall(sample[max(0, found.start() - 20) : found.start()])[0]
        words[(before + found[0]).decode("cp1252")] = None
    text = "Read the file as Windows-1252. If that garbles its words, name its encoding, as in --encoding cp1251."
    return Note(text, sample_of(list(words)))


def _read_decoded(text: TextIO, expected: Matcher, encoding: str, reading: Reading) -> Iterator[Table]:
    head = _first_lines(text)
    if any("\0" in line for line in head):
        raise InvalidInputError(_NOT_TEXT.format(encoding))
    index, separator = _find_header(head, expected)
    reader = _reader(chain(head[index:], text), separator)
    line = index + 1
    header = read_header(_next_row(reader, line), expected, f"line {line}", line)
    empty = empty_table(header, line, reading, separator)

    lines_read = index + reader.line_num
    read_ahead = "".join(head[lines_read:])
    yield from data_blocks(_blocks(text, read_ahead, lines_read, empty), empty)


def _first_lines(text: TextIO) -> list[str]:
    """The lines among which the header is looked for."""
    head = [text.readline(_LONGEST_HEADER).removeprefix("\ufeff")]
    while len(head) < HEADER_SEARCH_LINES and head[-1].endswith("\n") and sum(map(len, head)) < _LONGEST_HEADER:
        head.append(text.readline(_LONGEST_HEADER))
    return head


def _find_header(head: list[str], expected: Matcher) -> tuple[int, str]:
    """The index of the line, and the separator, that give the likeliest header."""
    best_score = HeaderScore()
    best_index = 0
    best_separator = ","
    for index, line in enumerate(head):
        separators = [separator for separator in _SEPARATORS if separator in line]
        for separator in separators or [","]:
            # The reader gets the later lines too, since a quoted heading may wrap.
            cells = next(csv.reader(head[index:], delimiter=separator, skipinitialspace=True))
            score = header_score(cells, expected)
            if score > best_score:
                best_score = score
                best_index = index
                best_separator = separator
        # One expected name alone could also stand in a title above the header.
        if len(expected.columns) > 1 and best_score.expected_names == len(expected.columns):
            break
    if len(head[best_index]) >= _LONGEST_HEADER:
        raise InvalidInputError(f"The header row may have at most {_LONGEST_HEADER:,} characters.")
    return best_index, best_separator


def _blocks(text: TextIO, read_ahead: str, lines_read: int, empty: Table) -> Iterator[Table]:
    while True:
        block = read_ahead + text.read(BLOCK_CHARACTERS)
        read_ahead = ""
        rest_of_line = text.readline()
        block += rest_of_line
        if not block:
            return
        line_count = block.count("\n")
        if not block.endswith("\n"):
            line_count += 1
        # The block's size bounds all its other lines.
        if rest_of_line.count(empty.separator) > _MAX_FIELDS:
            raise at_line(f"A row may have at most {_MAX_FIELDS:,} fields.", lines_read + line_count)

        table = read_regular(block, line_count, lines_read, empty) if line_count > FEW_ROWS else None
        if table is not None:
            yield table
            lines_read += line_count
        else:
            # The reader may go on into `text`, since a quoted field may run past the block.
            reader = _reader(chain(io.StringIO(block), text), empty.separator)
            yield from from_rows(empty, _numbered(reader, line_count, lines_read))
            lines_read += reader.line_num


def _reader(lines: Iterator[str], separator: str) -> Reader:
    # Unless the reader is strict, an unclosed quote silently swallows the rows after it.
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _numbered(reader: Reader, line_count: int, lines_before: int) -> Iterator[tuple[int, list[str]]]:
    """The rows that begin in the reader's first `line_count` lines, each with its line's number."""
    while reader.line_num < line_count:
        number = lines_before + reader.line_num + 1
        yield number, _next_row(reader, number)


def _next_row(reader: Iterator[list[str]], line: int) -> list[str]:
    try:
        return next(reader, [])
    except csv.Error as error:
        message = f"Cannot be read ({error}). Look for a quote that is not closed, or text after a closing one."
        raise at_line(message, line) from None
