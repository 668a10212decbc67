"""Reads from an xlsx file's XML what calamine does not tell: a sheet's true extent, and its uncalculated formulas."""

import posixpath
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, BinaryIO
from xml.etree import ElementTree

# calamine takes 32 bytes for each cell of the rectangle round the filled ones. A rectangle of more cells than
# this is refused, unless enough of it is filled.
_SMALL_AREA = 4_000_000
_AREA_PER_FILLED_CELL = 20

# The column and row of a cell that has content. One that only has a format ends in `/>`, and takes no memory.
_CELL = rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Z]{1,3})([0-9]{1,7})["']([^<>/]*)>"""
_FILLED_CELL = re.compile(_CELL)
# The same with a formula, and then its stored value.
_FORMULA_CELL = re.compile(_CELL + rb"\s*<(?:\w+:)?f\b[^<>]*>(?:[^<>]*</(?:\w+:)?f>)?\s*(?:<(?:\w+:)?v>([^<>]*))?")
_FORMULA_END = re.compile(rb"f>|<f ")
_PIECE_BYTES = 2**20


@dataclass(frozen=True)
class SheetFacts:
    """What is known of one sheet.

    Attributes:
        vast_corner: If a stray cell has made the sheet vast, the far corner of its cells, such as `XFD9000`.
        uncalculated: By row, the columns whose formula has no stored value. Both count from 0.
    """

    vast_corner: str | None = None
    uncalculated: dict[int, list[int]] = field(default_factory=dict)


def scan_sheets(stream: BinaryIO) -> dict[str, SheetFacts]:
    """By the name of each sheet. Nothing is known of those in other kinds of workbook."""
    facts: dict[str, SheetFacts] = defaultdict(SheetFacts)
    try:
        with zipfile.ZipFile(stream) as archive:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            awaits_calculation = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
            for name, member in sheet_members(archive, book):
                with archive.open(member) as xml:
                    facts[name] = _scan(xml, awaits_calculation)
    except zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, EOFError, ElementTree.ParseError:
        pass  # It is another kind of workbook, or a damaged one, which calamine will name.
    stream.seek(0)
    return facts


def sheet_members(archive: zipfile.ZipFile, book: ElementTree.Element) -> Iterator[tuple[str, str]]:
    """Each sheet's name, and the name of its XML in the archive."""
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    for sheet in book.iterfind(".//{*}sheet"):
        for attribute, relation in sheet.items():
            if attribute.endswith("}id"):
                yield sheet.get("name", ""), posixpath.join("xl", targets[relation]).lstrip("/")


def _scan(xml: IO[bytes], awaits_calculation: bool) -> SheetFacts:
    """The sheet's own statement of its size would not do: it is optional, and counts cells that are only formatted."""
    filled = 0
    columns: set[bytes] = set()
    rows: list[int] = []
    formulas: list[tuple[bytes, bytes, bytes, bytes]] = []
    for piece in _whole_cells(xml):
        if cells := _FILLED_CELL.findall(piece):
            letters, numbers, _ = zip(*cells, strict=True)
            filled += len(cells)
            columns.update(letters)
            piece_rows = [int(number) for number in set(numbers)]
            rows += [min(piece_rows), max(piece_rows)]
        if _FORMULA_END.search(piece):
            formulas += _FORMULA_CELL.findall(piece)
    return SheetFacts(_vast_corner(filled, columns, rows), _uncalculated(formulas, awaits_calculation))


def _vast_corner(filled: int, columns: set[bytes], rows: list[int]) -> str | None:
    if not filled:
        return None
    last_column = max(columns, key=column_index)
    width = column_index(last_column) - min(map(column_index, columns)) + 1
    height = max(rows) - min(rows) + 1
    if width * height <= max(_SMALL_AREA, _AREA_PER_FILLED_CELL * filled):
        return None
    return f"{last_column.decode()}{max(rows)}"


def _uncalculated(formulas: list[tuple[bytes, bytes, bytes, bytes]], awaits_calculation: bool) -> dict[int, list[int]]:
    """openpyxl stores no value with a formula. XlsxWriter stores 0 with each, and asks for them to be calculated."""
    no_values = {b""}
    if awaits_calculation and all(value in (b"", b"0") for *_, value in formulas):
        no_values.add(b"0")
    cells = defaultdict(list)
    for letters, number, attributes, value in formulas:
        gives_text = b"str" in attributes  # Its value may truly be the empty text.
        if value in no_values and not gives_text:
            cells[int(number) - 1].append(column_index(letters))
    return dict(cells)


def _whole_cells(xml: IO[bytes]) -> Iterator[bytes]:
    """The text in pieces, none of which ends within a cell."""
    rest = b""
    while piece := xml.read(_PIECE_BYTES):
        whole, end_of_cell, rest = (rest + piece).rpartition(b"c>")
        if len(rest) > _PIECE_BYTES:
            # No cell is this long, but the tags in it must still be seen.
            more, end_of_cell, rest = (end_of_cell + rest).rpartition(b">")
            whole += more
            rest = rest[-_PIECE_BYTES:]
        yield whole + end_of_cell
    yield rest


def column_index(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1
