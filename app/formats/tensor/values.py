"""A tensor's values, from JSON or from the binary extension, some at a time."""

import contextlib
import math
import struct
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from rowcast.app.formats.json.slices import slices
from rowcast.app.formats.tensor.request import FlatInput, Input
from rowcast.models.arrays import Floats

_DTYPES = {"BOOL": "?", "FP16": "<f2", "FP32": "<f4", "FP64": "<f8"} | {
    f"{sign}INT{8 * size}": f"<{'u' if sign else 'i'}{size}" for sign in ("", "U") for size in (1, 2, 4, 8)
}
_KINDS: dict[str, Any] = {name: int if "INT" in name else float for name in _DTYPES} | {"BOOL": bool, "BYTES": str}
_DECODERS: dict[str, Callable[[bytes], list[Any]]] = {
    name: msgspec.json.Decoder(list[kind | list[kind | None] | None]).decode  # type: ignore[valid-type]
    for name, kind in _KINDS.items()
}
_AT_ONCE = 100_000  # Values of a binary tensor.

Values = Floats | list[Any]  # Some of a tensor's values in row-major order: an array if all are numbers.


def read_values(tensor: Input, raw: memoryview | None) -> Iterator[Values]:
    """From the tensor's `raw` bytes if it has any, or else from its `data`."""
    if tensor.datatype not in _KINDS:
        raise tensor.error(f"must have one of the datatypes {', '.join(_KINDS)}")
    return _from_json(tensor) if raw is None else _from_binary(tensor, raw)


def _json_values(tensor: Input) -> Iterator[list[Any]]:
    if isinstance(tensor, FlatInput):
        yield tensor.data
    else:
        yield from (_DECODERS[tensor.datatype](text) for _, text in slices(bytes(tensor.data)))


def _from_json(tensor: Input) -> Iterator[Values]:
    left, nested = math.prod(tensor.shape), None
    try:
        for values in _json_values(tensor):
            if nested is None:
                nested = bool(values) and isinstance(values[0], list)
            if nested:
                if any(not isinstance(row, list) or [len(row)] != tensor.shape[1:] for row in values):
                    raise ValueError
                values = list(chain.from_iterable(values))
            if (left := left - len(values)) < 0:
                raise ValueError
            yield _packed(values, tensor.datatype)
        if left:
            raise ValueError
    except ValueError:
        size = f"{math.prod(tensor.shape):,} {tensor.datatype}"
        raise tensor.error(f"must have {size} values in `data`, flat or nested as its shape") from None


def _packed(values: list[Any], datatype: str) -> Values:
    if _KINDS[datatype] in (float, int):
        with contextlib.suppress(struct.error, OverflowError):  # A null among them, or worse.
            return np.frombuffer(struct.pack(f"{len(values)}d", *values))
    if list in map(type, values):
        raise ValueError
    return values


def _from_binary(tensor: Input, raw: memoryview) -> Iterator[Values]:
    size = math.prod(tensor.shape)
    if tensor.datatype != "BYTES":
        dtype = np.dtype(_DTYPES[tensor.datatype])
        if len(raw) != (expected := size * dtype.itemsize):
            raise tensor.error(f"must have {expected:,} bytes for its shape and datatype, not {len(raw):,}")
        values = np.frombuffer(raw, dtype)
        for start in range(0, size, _AT_ONCE):
            block = values[start : start + _AT_ONCE]
            yield block.tolist() if dtype.kind == "b" else block
        return
    position = 0
    try:
        for start in range(0, size, _AT_ONCE):
            texts = []
            for _ in range(min(_AT_ONCE, size - start)):
                end = position + 4 + struct.unpack_from("<I", raw, position)[0]
                texts.append(str(raw[position + 4 : end], "utf-8"))
                position = end
            yield texts
    except (struct.error, UnicodeDecodeError):
        position = -1
    if position != len(raw):
        raise tensor.error(f"must hold {size:,} texts in UTF-8, each after its 4-byte length")
