"""Just enough of FlatBuffers to read Arrow's messages. Damage raises ValueError or struct.error."""

import struct
from collections.abc import Iterator


class FlatTable:
    def __init__(self, data: bytes, reference: int = 0) -> None:
        self._data = data
        self._start = self._follow(reference)
        index = self._start - self._read("<i", self._start)
        count = min(max(self._read("<H", index) // 2 - 2, 0), 8)  # Arrow's tables have no more fields.
        self._offsets: tuple[int, ...] = struct.unpack_from(f"<{count}H", data, index + 4) + (0,) * 8

    def _read(self, layout: str, position: int) -> int:
        if position < 0:
            raise ValueError
        value: int = struct.unpack_from(layout, self._data, position)[0]
        return value

    def _follow(self, reference: int) -> int:
        return reference + self._read("<I", reference)

    def has(self, field: int) -> bool:
        return self._offsets[field] != 0

    def number(self, field: int, layout: str = "<Q") -> int:
        return self._read(layout, self._start + self._offsets[field]) if self.has(field) else 0

    def table(self, field: int) -> "FlatTable":
        if not self.has(field):
            raise ValueError
        return FlatTable(self._data, self._start + self._offsets[field])

    def span(self, field: int, item_size: int = 1) -> range:
        """Where each item of a vector or string starts."""
        if not self.has(field):
            return range(0)
        start = self._follow(self._start + self._offsets[field]) + 4
        end = start + item_size * self._read("<I", start - 4)
        if end > len(self._data):
            raise ValueError
        return range(start, end, item_size)

    def raw(self, field: int, item_size: int = 1) -> bytes:
        span = self.span(field, item_size)
        return self._data[span.start : span.stop]

    def tables(self, field: int) -> Iterator["FlatTable"]:
        return (FlatTable(self._data, reference) for reference in self.span(field, 4))
