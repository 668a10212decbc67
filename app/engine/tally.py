"""Numbers that only grow, kept in memory that all of a server's workers can read.

Each worker writes to a page of its own, and the one that replaces it goes on in the same page. The pages belong to
no folder, so cleaning or filling a disk cannot touch them, and they vanish with the last process.

A page holds the length of its keys, then a float64 for each cell, and then each cell's key as a line of JSON.
"""

import ctypes
import json
import mmap
import os
from collections import defaultdict
from collections.abc import Sequence
from threading import Lock

from rowcast.app.logs import log

_CELLS = 2**19
_KEYS_START = 8 * _CELLS
_PAGE_BYTES = _KEYS_START + 2**25  # Only what has been written takes memory.
_KEYS_LENGTH = 0  # The cell that holds it.
_SPARE = 1  # The cell that takes the counts for which there is no room. Nobody reads it.
_FIRST = 2
_CLOSE_ON_EXEC = 1

Key = tuple[str, ...]


def new_page() -> int:
    """The file descriptor of an empty page, which can be handed to other processes."""
    # The portable builds of Python, such as those that uv installs, have no os.memfd_create.
    descriptor: int = ctypes.CDLL(None).memfd_create(b"rowcast-metrics", _CLOSE_ON_EXEC)
    os.ftruncate(descriptor, _PAGE_BYTES)
    return descriptor


class Tally:
    """One worker's view. To count, add to `values[cell(key)]`, from one thread at a time.

    Args:
        pages: The descriptors of all the workers' pages, this one's first. With none, it has a private page.
    """

    def __init__(self, pages: Sequence[int] = ()) -> None:
        self._pages = [mmap.mmap(descriptor, _PAGE_BYTES) for descriptor in pages or [-1]]
        self.values = _values(self._pages[0])
        self._cells = {key: cell for cell, key in enumerate(_keys(self._pages[0]), _FIRST)}
        self._adding = Lock()

    def cell(self, key: Key) -> int:
        """The cell of a key. A new one starts at zero."""
        with self._adding:
            if key not in self._cells:
                return self._add(key)
            return self._cells[key]

    def totals(self) -> dict[Key, float]:
        """Each key's value, summed over the workers."""
        totals: dict[Key, float] = defaultdict(float)
        for page in self._pages:
            values = _values(page)
            for cell, key in enumerate(_keys(page), _FIRST):
                totals[key] += values[cell]
        return totals

    def _add(self, key: Key) -> int:
        line = json.dumps(key).encode() + b"\n"
        start = _KEYS_START + int(self.values[_KEYS_LENGTH])
        cell = _FIRST + len(self._cells)
        if cell >= _CELLS or start + len(line) > _PAGE_BYTES:
            if not self.values[_SPARE]:
                log.warning("There is no room for more metrics until the server is restarted")
                self.values[_SPARE] = 1
            return _SPARE
        self._pages[0][start : start + len(line)] = line
        # The length grows last, so that neither a reader nor a kill can find half a key.
        self.values[_KEYS_LENGTH] += len(line)
        self._cells[key] = cell
        return cell


def _values(page: mmap.mmap) -> memoryview[float]:
    return memoryview(page)[:_KEYS_START].cast("d")


def _keys(page: mmap.mmap) -> list[Key]:
    length = int(_values(page)[_KEYS_LENGTH])
    return [tuple(json.loads(line)) for line in page[_KEYS_START : _KEYS_START + length].splitlines()]
