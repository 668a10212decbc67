"""Finds a worksheet that a stray cell has made vast, before calamine takes memory for every cell of it."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, BinaryIO
from xml.etree import ElementTree

# calamine takes 32 bytes for each cell of the rectangle round the filled ones. A rectangle of more cells than
# this is refused, unless enough of it is filled.
_SMALL_AREA = 4_000_000
_AREA_PER_FILLED_CELL = 20

# The column and row of a cell that has content. One that only has a format ends in `/>`, and takes no memory.
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Z]{1,3})([0-9]{1,7})["'][^<>/]*>""")
_PIECE_BYTES = 2**20


def vast_sheets(stream: BinaryIO) -> dict[str, str]:
    """For the name of each such sheet of an xlsx file, the far corner of its cells, such as `XFD9000`."""
    try:
        with zipfile.ZipFile(stream) as archive:
            corners = {name: _vast_corner(archive, member) for name, member in _sheet_members(archive)}
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, EOFError, ElementTree.ParseError):
        corners = {}  # It is another kind of workbook, or a damaged one, which calamine will name.
    stream.seek(0)
    return {name: corner for name, corner in corners.items() if corner}


def _sheet_members(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet's name, and the name of its XML in the archive."""
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        for attribute, relation in sheet.items():
            if attribute.endswith("}id"):
                yield sheet.get("name", ""), posixpath.join("xl", targets[relation]).lstrip("/")


def _vast_corner(archive: zipfile.ZipFile, member: str) -> str | None:
    """The sheet's own statement of its size would not do: it is optional, and counts cells that are only formatted."""
    filled = 0
    columns: set[bytes] = set()
    rows: list[int] = []
    with archive.open(member) as xml:
        for piece in _whole_tags(xml):
            if cells := _FILLED_CELL.findall(piece):
                letters, numbers = zip(*cells, strict=True)
                filled += len(cells)
                columns.update(letters)
                piece_rows = [int(number) for number in set(numbers)]
                rows += [min(piece_rows), max(piece_rows)]
    if not filled:
        return None
    last_column = max(columns, key=_column_number)
    width = _column_number(last_column) - min(map(_column_number, columns)) + 1
    height = max(rows) - min(rows) + 1
    if width * height <= max(_SMALL_AREA, _AREA_PER_FILLED_CELL * filled):
        return None
    return f"{last_column.decode()}{max(rows)}"


def _whole_tags(xml: IO[bytes]) -> Iterator[bytes]:
    """The text in pieces, none of which ends within a cell's tag."""
    rest = b""
    while piece := xml.read(_PIECE_BYTES):
        whole, bracket, rest = (rest[-_PIECE_BYTES:] + piece).rpartition(b">")
        yield whole + bracket


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
