"""Measures what a workbook unpacks to, before calamine takes memory for it.

A short file can unfold in four ways: its members are compressed, a sheet is held as the whole rectangle round its
cells, each cell gets its own copy of a shared text, and a merged cell's text covers all its rows.
"""

import io
import re
import zipfile
import zlib
from collections import Counter
from xml.etree import ElementTree
from xml.parsers import expat

from rowcast.app.formats.base import body_too_large
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.sheet_xml import column_index, sheet_members

_CELL_BYTES = 8  # What each cell of a sheet's rectangle counts for, even an empty one.
_SHORT_TEXT = 16  # Up to this length, the copies of a merged text are paid for by their cells.
_MAX_MEMBERS = 2000
_ADDRESS = re.compile(r"([A-Z]{1,3})([0-9]{1,7})")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, LookupError, SyntaxError, expat.error)


def checked_copy(body: bytes, max_bytes: int) -> io.BytesIO:
    """The workbook's XML in an archive without compression, so that calamine reads just what has been measured."""
    copy = io.BytesIO()
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as sent, zipfile.ZipFile(copy, "w") as plain:
            members = {info.filename: info for info in sent.infolist() if info.filename.endswith((".xml", ".rels"))}
            if len(members) > _MAX_MEMBERS or sum(info.file_size for info in members.values()) > max_bytes:
                raise body_too_large(max_bytes)
            if len({name.lower() for name in members}) < len(members):
                raise ValueError  # calamine finds a member whatever its case.
            for name, info in members.items():
                if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise ValueError  # zipfile would unpack the other kinds without a bound.
                with sent.open(info) as member:
                    plain.writestr(name, member.read(info.file_size))
            _check_sheets(plain, max_bytes)
    except _DAMAGE:
        raise InvalidInputError(
            "The body is not a whole xlsx workbook. Save it as .xlsx without a password; "
            "with curl, use --data-binary @FILE."
        ) from None
    copy.seek(0)
    return copy


def _check_sheets(archive: zipfile.ZipFile, max_bytes: int) -> None:
    shared: list[int] = []
    for name in archive.namelist():
        if name.lower().endswith("sharedstrings.xml"):
            if shared:
                raise ValueError
            shared = _shared_lengths(archive.read(name))
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    uses = Counter(member for _, member in sheet_members(archive, book))
    total = 0
    for member, count in uses.items():
        xml = archive.read(member)
        total += count * _Sheet(xml, shared).size + (count - 1) * len(xml)
        if total > max_bytes:
            raise body_too_large(max_bytes, "Delete any stray cell far from the table, or send it in parts.")


def _local(tag: str) -> str:
    return tag.rpartition(":")[2]


def _shared_lengths(xml: bytes) -> list[int]:
    lengths: list[int] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if _local(tag) == "si":
            lengths.append(0)

    def text(characters: str) -> None:
        if lengths:
            lengths[-1] += len(characters)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.CharacterDataHandler = text
    parser.Parse(xml, True)
    return lengths


def _position(address: str) -> tuple[int, int]:
    """The row and column of an address such as `B7`, both from 1."""
    match = _ADDRESS.fullmatch(address)
    if match is None:
        raise ValueError
    return int(match[2]), column_index(match[1].encode()) + 1


class _Sheet:
    """Goes through a sheet's XML. `size` is then about the bytes of its cells."""

    def __init__(self, xml: bytes, shared: list[int]) -> None:
        self.size = 0
        self._shared = shared
        self._row = 0
        self._column = 0
        self._is_shared = False
        self._text = ""
        self._last_row = 0
        self._last_column = 0
        self._long_texts: dict[tuple[int, int], int] = {}

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.buffer_size = max(1, len(xml))
        parser.StartElementHandler = self._start
        parser.CharacterDataHandler = self._characters
        parser.EndElementHandler = self._end
        parser.Parse(xml, True)
        self.size += _CELL_BYTES * self._last_row * self._last_column

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        """A row or cell without an address follows the one before it."""
        self._text = ""
        match _local(tag):
            case "c":
                self._column += 1
                if "r" in attributes:
                    self._row, self._column = _position(attributes["r"])
                self._is_shared = attributes.get("t") == "s"
            case "row":
                self._row = int(attributes.get("r", self._row + 1))
                self._column = 0
            case "mergeCell":
                first, _, last = attributes["ref"].partition(":")
                corner = _position(first)
                last_row, _ = _position(last or first)
                self.size += abs(last_row - corner[0]) * self._long_texts.get(corner, 0)

    def _characters(self, text: str) -> None:
        self._text += text

    def _end(self, tag: str) -> None:
        if _local(tag) not in ("v", "t"):
            return
        self._last_row = max(self._last_row, self._row)
        self._last_column = max(self._last_column, self._column)
        length = self._shared[int(self._text or 0)] if self._is_shared else len(self._text)
        if length > _SHORT_TEXT:
            self.size += length
            cell = (self._row, self._column)
            self._long_texts[cell] = self._long_texts.get(cell, 0) + length
