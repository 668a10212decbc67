"""Just enough of FlatBuffers to read Arrow's messages. Damage raises ValueError or struct.error."""

import struct
from collections.abc import Iterator

_MAX_FIELDS = 8  # None of Arrow's tables has more.


class FlatTable:
    """The table that the offset at `reference` points to. Its fields are known by their numbers."""

    def __init__(self, data: bytes, reference: int = 0) -> None:
        self._data = data
        self._start = self._follow(reference)
        # A table points back to its vtable: two sizes, and then where each field is, or 0 if it is absent.
        vtable = self._start - self._read("<i", self._start)
        listed_fields = self._read("<H", vtable) // 2 - 2
        count = min(max(listed_fields, 0), _MAX_FIELDS)
        listed = struct.unpack_from(f"<{count}H", data, vtable + 4)
        self._offsets: tuple[int, ...] = listed + (0,) * _MAX_FIELDS

    def has(self, field: int) -> bool:
        return self._offsets[field] != 0

    def number(self, field: int, layout: str = "<Q") -> int:
        """An absent number is 0."""
        if not self.has(field):
            return 0
        return self._read(layout, self._start + self._offsets[field])

    def table(self, field: int) -> FlatTable:
        if not self.has(field):
            raise ValueError
        return FlatTable(self._data, self._start + self._offsets[field])

    def tables(self, field: int) -> Iterator[FlatTable]:
        return (FlatTable(self._data, reference) for reference in self.span(field, 4))

    def span(self, field: int, item_size: int = 1) -> range:
        """Where each item of a vector or string starts."""
        if not self.has(field):
            return range(0)
        vector = self._follow(self._start + self._offsets[field])
        start = vector + 4
        end = start + item_size * self._read("<I", vector)
        if end > len(self._data):
            raise ValueError
        return range(start, end, item_size)

    def raw(self, field: int, item_size: int = 1) -> bytes:
        span = self.span(field, item_size)
        return self._data[span.start : span.stop]

    def _follow(self, reference: int) -> int:
        return reference + self._read("<I", reference)

    def _read(self, layout: str, position: int) -> int:
        if position < 0:
            raise ValueError  # struct would count from the end.
        value: int = struct.unpack_from(layout, self._data, position)[0]
        return value
