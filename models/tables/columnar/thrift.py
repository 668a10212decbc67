"""Just enough of Thrift's compact protocol to read Parquet's footer and page headers. Damage raises ValueError."""

from typing import Any, NamedTuple

Data = bytes | memoryview
Struct = dict[int, Any]  # Its fields by their numbers.

_MAX_DEPTH = 16

# The types of value.
_STOP = 0
_TRUE = 1
_FALSE = 2
_BYTE = 3
_INTEGERS = (4, 5, 6)
_DOUBLE = 7
_BINARY = 8
_LISTS = (9, 10)
_STRUCT = 12


class Binary(NamedTuple):
    start: int
    content: bytes


class ThriftReader:
    """`values_left` bounds the work: each value that is read takes one from it."""

    def __init__(self, data: Data, position: int, values_left: int) -> None:
        self._data = data
        self.position = position
        self.values_left = values_left

    def struct(self, depth: int = 0) -> Struct:
        fields: Struct = {}
        number = 0
        while (head := self._byte()) != _STOP:
            step, kind = divmod(head, 16)
            number = number + step if step else self._integer()
            # A field's head is all there is of a boolean.
            fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else self._value(kind, depth)
            self._spend()
        return fields

    def _value(self, kind: int, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise ValueError
        if kind in _INTEGERS:
            return self._integer()
        if kind == _STRUCT:
            return self.struct(depth + 1)
        if kind == _BINARY:
            return self._bytes(self._varint())
        if kind in _LISTS:
            size, item_kind = divmod(self._byte(), 16)
            if size == 15:
                size = self._varint()
            self._spend(size)
            return [self._value(item_kind, depth + 1) for _ in range(size)]
        if kind in (_TRUE, _FALSE, _BYTE):
            return self._byte()
        if kind == _DOUBLE:
            return self._bytes(8)
        raise ValueError

    def _spend(self, values: int = 1) -> None:
        self.values_left -= values
        if self.values_left < 0:
            raise ValueError

    def _byte(self) -> int:
        if not 0 <= self.position < len(self._data):
            raise ValueError
        self.position += 1
        return self._data[self.position - 1]

    def _bytes(self, size: int) -> Binary:
        start = self.position
        self.position += size
        if self.position > len(self._data):
            raise ValueError
        return Binary(start, bytes(self._data[start : self.position]))

    def _varint(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self._byte()
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise ValueError

    def _integer(self) -> int:
        zigzag = self._varint()
        return (zigzag >> 1) ^ -(zigzag & 1)
