"""A tensor's values, from JSON or from the binary extension, some at a time."""

import contextlib
import math
import struct
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from rowcast.app.formats.json.slices import slices
from rowcast.app.formats.tensor.request import FlatInput, Input

_AT_ONCE = 100_000  # Values of a binary tensor.
_PACKED_FLOAT = np.dtype([("marker", "u1"), ("value", ">f8")])
_PACKED_AS = {float: "d", int: "q"}

Values = NDArray[Any] | list[Any]  # Some of a tensor's values in row-major order. They are an array if all are numbers.


class _Datatype(NamedTuple):
    in_json: type
    in_binary: str  # A numpy dtype. Texts have none, as each comes after its length.


_DATATYPES = {
    "BOOL": _Datatype(bool, "?"),
    "FP16": _Datatype(float, "<f2"),
    "FP32": _Datatype(float, "<f4"),
    "FP64": _Datatype(float, "<f8"),
    "INT8": _Datatype(int, "<i1"),
    "INT16": _Datatype(int, "<i2"),
    "INT32": _Datatype(int, "<i4"),
    "INT64": _Datatype(int, "<i8"),
    "UINT8": _Datatype(int, "<u1"),
    "UINT16": _Datatype(int, "<u2"),
    "UINT32": _Datatype(int, "<u4"),
    "UINT64": _Datatype(int, "<u8"),
    "BYTES": _Datatype(str, ""),
}


def _json_decoder(value: Any) -> Callable[[bytes], list[Any]]:
    """Decodes a list of values, or of rows of values. Any of them may be null."""
    return msgspec.json.Decoder(list[value | list[value | None] | None]).decode


_JSON_DECODERS = {datatype.in_json: _json_decoder(datatype.in_json) for datatype in _DATATYPES.values()}


def read_floats(tensor: Input, raw: memoryview | None) -> NDArray[Any] | None:
    """All the values in the tensor's shape, if they are floats that need no parsing and are as many as it says."""
    size = math.prod(tensor.shape)
    if raw is None:
        if isinstance(tensor, FlatInput) and len(tensor.data) == size:
            return _as_array(tensor.data).reshape(tensor.shape)
    elif tensor.datatype in ("FP32", "FP64"):
        dtype = np.dtype(_DATATYPES[tensor.datatype].in_binary)
        if len(raw) == size * dtype.itemsize:
            return np.frombuffer(raw, dtype).reshape(tensor.shape)
    return None


def read_values(tensor: Input, raw: memoryview | None) -> Iterator[Values]:
    """From the tensor's `raw` bytes if it has any, or else from its `data`."""
    if tensor.datatype not in _DATATYPES:
        raise tensor.error(f"must have one of the datatypes {', '.join(_DATATYPES)}")
    if raw is None:
        return _from_json(tensor)
    if tensor.datatype == "BYTES":
        return _from_binary_texts(tensor, raw)
    return _from_binary_numbers(tensor, raw)


def _as_array(numbers: list[float]) -> NDArray[Any]:
    """MessagePack ends in a marker and 8 bytes for each float. It is three times as quick as `struct`."""
    packed = msgspec.msgpack.encode(numbers)
    return np.frombuffer(packed, _PACKED_FLOAT, offset=len(packed) - _PACKED_FLOAT.itemsize * len(numbers))["value"]


def _from_json(tensor: Input) -> Iterator[Values]:
    size = math.prod(tensor.shape)
    found = 0
    nested = None
    try:
        for values in _json_pieces(tensor):
            if nested is None:
                nested = bool(values) and isinstance(values[0], list)
            if nested:
                values = _unnested(values, tensor.shape[1:])
            found += len(values)
            if found > size:
                raise ValueError
            yield _packed(values, tensor.datatype)
        if found < size:
            raise ValueError
    except ValueError:
        raise tensor.error(
            f"must have {size:,} {tensor.datatype} values in `data`, flat or nested as its shape"
        ) from None


def _json_pieces(tensor: Input) -> Iterator[list[Any]]:
    if isinstance(tensor, FlatInput):
        yield tensor.data
        return
    decode = _JSON_DECODERS[_DATATYPES[tensor.datatype].in_json]
    for _, text in slices(bytes(tensor.data)):
        yield decode(text)


def _unnested(rows: list[Any], row_shape: list[int]) -> list[Any]:
    if any(not isinstance(row, list) or [len(row)] != row_shape for row in rows):
        raise ValueError
    return list(chain.from_iterable(rows))


def _packed(values: list[Any], datatype: str) -> Values:
    if layout := _PACKED_AS.get(_DATATYPES[datatype].in_json):
        # Packing fails on a null or a huge integer, and those values are then parsed one by one.
        with contextlib.suppress(struct.error, OverflowError):
            return np.frombuffer(struct.pack(f"{len(values)}{layout}", *values), layout)
    if list in map(type, values):
        raise ValueError
    return values


def _from_binary_numbers(tensor: Input, raw: memoryview) -> Iterator[Values]:
    dtype = np.dtype(_DATATYPES[tensor.datatype].in_binary)
    expected = math.prod(tensor.shape) * dtype.itemsize
    if len(raw) != expected:
        raise tensor.error(f"must have {expected:,} bytes for its shape and datatype, not {len(raw):,}")
    values = np.frombuffer(raw, dtype)
    for start in range(0, len(values), _AT_ONCE):
        block = values[start : start + _AT_ONCE]
        # As Python's booleans, these mean what true and false do in JSON.
        yield block.tolist() if tensor.datatype == "BOOL" else block


def _from_binary_texts(tensor: Input, raw: memoryview) -> Iterator[Values]:
    size = math.prod(tensor.shape)
    requirement = f"must hold {size:,} texts in UTF-8, each after its 4-byte length"
    position = 0
    for start in range(0, size, _AT_ONCE):
        texts = []
        try:
            for _ in range(min(_AT_ONCE, size - start)):
                (length,) = struct.unpack_from("<I", raw, position)
                position += 4 + length
                texts.append(str(raw[position - length : position], "utf-8"))
        except struct.error, UnicodeDecodeError:
            raise tensor.error(requirement) from None
        yield texts
    if position != len(raw):
        raise tensor.error(requirement)
