"""One batch of an Arrow stream, as its message describes it. The numbers of fields are those of Message.fbs."""

import struct
from collections.abc import Sequence

import numpy as np

from rowcast.app.formats.arrow.schema import MAX_FIELDS, Array
from rowcast.models.arrays import Floats
from rowcast.models.errors import InvalidInputError
from rowcast.models.tables.columnar.flatbuffers import FlatTable

_ROWS = 0
_NODES = 1
_BUFFERS = 2
_COMPRESSION = 3
_VIEW_BUFFER_COUNTS = 4

# A node is an array's length and its number of nulls, and a buffer is an offset and a length.
_PAIR = struct.Struct("<QQ")


class Batch:
    """`header` describes the `arrays` that lie in `data`. One that breaks the format raises ValueError."""

    def __init__(self, header: FlatTable, arrays: Sequence[Array], data: memoryview) -> None:
        if header.has(_COMPRESSION):
            # Its offsets are compressed too, so what it unpacks to cannot be known beforehand.
            raise InvalidInputError("Send Arrow without compression inside; Content-Encoding: gzip works.")
        node_count = len(header.span(_NODES, _PAIR.size))
        buffer_count = len(header.span(_BUFFERS, _PAIR.size))
        if node_count != len(arrays) or buffer_count > 5 * MAX_FIELDS:
            raise ValueError

        self.rows = header.number(_ROWS)
        self._header = header
        self._arrays = arrays
        self._data = data
        self._nodes = list(_PAIR.iter_unpack(header.raw(_NODES, _PAIR.size)))
        self._buffers = list(_PAIR.iter_unpack(header.raw(_BUFFERS, _PAIR.size)))
        if any(offset + length > len(data) for offset, length in self._buffers):
            raise ValueError
        if sum(length for _, length in self._buffers) > len(data):
            raise ValueError

    def unpacked_size(self) -> int:
        """The least memory that it takes: a byte a value, four a dictionary code, and the text of its views.

        The length of its data would not do, since nulls take no room in that, and views may overlap.
        """
        view_buffer_counts = struct.iter_unpack("<Q", self._header.raw(_VIEW_BUFFER_COUNTS, 8))
        size = 0
        buffers_used = 0
        for array, (length, nulls) in zip(self._arrays, self._nodes, strict=True):
            if nulls > length:
                raise ValueError
            size += length if array.dictionary is None else 4 * length
            if array.is_view:
                offset, room = self._buffers[buffers_used + 1]
                size += _text_size(self._data[offset : offset + room], length)
                (extra_buffers,) = next(view_buffer_counts)
                buffers_used += extra_buffers
            buffers_used += array.buffers
        if buffers_used != len(self._buffers) or self.rows > size:
            raise ValueError
        return size

    def as_matrix(self) -> Floats | None:
        """(rows, columns) in Fortran order, if all its columns are of float64 and have no nulls."""
        if not all(array.is_float64 for array in self._arrays) or set(self._nodes) != {(self.rows, 0)}:
            return None
        values = self._buffers[1::2]  # Each column has a buffer that marks its nulls, and then one of values.
        if any(length < 8 * self.rows for _, length in values):
            return None
        return np.array([np.frombuffer(self._data, "<f8", self.rows, offset) for offset, _ in values], np.float64).T


def _text_size(views: memoryview, count: int) -> int:
    """A view is four 32-bit numbers, of which the first is its text's length."""
    numbers = np.frombuffer(views, "<u4", min(4 * count, len(views)))
    return int(numbers[::4].sum(dtype=np.int64))
