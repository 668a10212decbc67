"""Reads an Open Inference Protocol request, with the binary tensor extension."""

import contextlib
import math
import struct
from collections.abc import Mapping
from functools import cache
from itertools import chain
from typing import Annotated, Any

import msgspec
import numpy as np

from app.formats.base import Rows, as_buffer, too_many_rows
from app.settings import Settings
from models.columns import INVALID, Feature, Floats
from models.errors import InvalidInputError
from models.model import Model
from models.names import suggestion

HEADER_LENGTH = b"inference-header-content-length"

_DTYPES = {"BOOL": "?", "FP16": "<f2", "FP32": "<f4", "FP64": "<f8"} | {
    f"{sign}INT{8 * size}": f"<{'u' if sign else 'i'}{size}" for sign in ("", "U") for size in (1, 2, 4, 8)
}
_Size = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class _TensorParameters(msgspec.Struct, frozen=True):
    binary_data_size: _Size | None = None
    binary_data: bool | None = None
    classification: int = 0


class _Input(msgspec.Struct):
    name: str
    shape: list[_Size]
    datatype: str
    parameters: _TensorParameters | None = None
    data: msgspec.Raw = msgspec.Raw(b"null")


class _Output(msgspec.Struct):
    name: str
    parameters: _TensorParameters | None = None


class InferRequest(msgspec.Struct):
    inputs: list[_Input]
    id: str | None = None
    parameters: dict[str, msgspec.Raw] | None = None
    outputs: list[_Output] | None = None

    def parameter(self, name: str, kind: Any) -> Any:
        try:
            return msgspec.json.decode((self.parameters or {}).get(name, b"null"), type=kind | None)
        except ValueError:
            raise InvalidInputError(f"The parameter {name} must be a {kind.__name__}.") from None


_decode_request = msgspec.json.Decoder(InferRequest).decode


class TensorReader:
    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._max_rows = model, settings.max_rows

    def read(self, body: bytes, headers: Mapping[bytes, bytes]) -> Rows:
        declared = headers.get(HEADER_LENGTH, b"%d" % len(body))
        if not declared.isdigit() or len(declared) > 12 or (position := int(declared)) > len(body):
            raise InvalidInputError("Inference-Header-Content-Length must be the length of the JSON in the body.")
        view = memoryview(body)
        try:
            request = _decode_request(view[:position])
        except (ValueError, RecursionError) as error:
            reason = error if isinstance(error, msgspec.MsgspecError) else "bad UTF-8, or nested too deeply"
            raise InvalidInputError(f"The body is not an inference request: {reason}.") from None

        count, wanted = self._layout(request.inputs)
        x = np.empty((count, len(self._model.features)))
        for index, tensor in enumerate(request.inputs):
            size = tensor.parameters.binary_data_size if tensor.parameters else None
            raw = None if size is None else view[position : position + size]
            if (position := position + (size or 0)) > len(body):
                raise _bad(tensor, "has a binary_data_size that runs past the end of the body")
            if columns := wanted.get(index):
                values = _from_json(tensor) if raw is None else _from_binary(tensor, raw)
                self._fill(x[:, columns], values, self._model.features[columns])
        if position != len(body):
            raise InvalidInputError("The body has bytes that no input's binary_data_size accounts for.")
        request.inputs = []  # They refer to the body, which can now be freed.
        return Rows(as_buffer(x), count, options=_options(request), request=request)

    def _layout(self, inputs: list[_Input]) -> tuple[int, dict[int, slice]]:
        """The number of rows, and for each input that is needed, the columns that it fills."""
        names = self._model.names
        if len(inputs) == 1 and (len(names) > 1 or len(inputs[0].shape) == 2):
            if len(inputs[0].shape) != 2 or inputs[0].shape[1] != len(names):
                raise _bad(inputs[0], f"must have the shape [rows, {len(names)}], for: {', '.join(names)}")
            count, wanted = inputs[0].shape[0], {0: slice(None)}
        else:
            positions, problems = self._model.matcher.match([tensor.name for tensor in inputs[:10_000]])
            if problems:
                raise InvalidInputError(problems)
            count = (inputs[positions[0]].shape or [1])[0]
            for position in positions:
                if inputs[position].shape not in ([count], [count, 1]):
                    raise _bad(inputs[position], f"must have the shape [{count}] or [{count}, 1], as the first feature")
            wanted = {position: slice(column, column + 1) for column, position in enumerate(positions)}
        if count > self._max_rows:
            raise too_many_rows(self._max_rows)
        return count, wanted

    def _fill(self, x: Floats, values: Floats | list[Any], features: tuple[Feature, ...]) -> None:
        if isinstance(values, np.ndarray):
            x[:] = values.reshape(x.shape)
            np.copyto(x, INVALID, where=np.isnan(x))  # In the matrix, NaN would mean a blank.
        for index, feature in enumerate(features):
            if isinstance(values, list):
                x[:, index] = list(map(cache(feature.encode), values[index :: len(features)]))
            elif feature.kind == "category":
                x[:, index] = list(map(cache(feature.encode), x[:, index].tolist()))


def _options(request: InferRequest) -> tuple[str | None, bool] | None:
    if not request.parameters:
        return None
    # Clients and gateways add parameters of their own, so only a near miss of ours is refused.
    for name in [*request.parameters][:100]:
        if name not in ("strategy", "explain", "binary_data_output") and (
            hint := suggestion(name, ["strategy", "explain"])
        ):
            raise InvalidInputError(f"Unknown parameter {name[:80]!r}.{hint}")
    return request.parameter("strategy", str), bool(request.parameter("explain", bool))


def _bad(tensor: _Input, reason: str) -> InvalidInputError:
    return InvalidInputError(f"The input {tensor.name[:80]!r} {reason}.")


def _dtype(tensor: _Input) -> np.dtype[Any]:
    if tensor.datatype not in _DTYPES:
        raise _bad(tensor, f"must have one of the datatypes {', '.join(_DTYPES)}, BYTES")
    return np.dtype(_DTYPES[tensor.datatype])


def _from_json(tensor: _Input) -> Floats | list[Any]:
    """The values in row-major order: an array if all are numbers, or else a list."""
    size, text = math.prod(tensor.shape), bytes(tensor.data)
    kind: Any = str if tensor.datatype == "BYTES" else {"b": bool, "f": float}.get(_dtype(tensor).kind, int)
    wrong = _bad(tensor, f"must have {size:,} {tensor.datatype} values in `data`, flat or nested as its shape")
    # Counted before decoding, so that a long body cannot take memory beyond what its shape declares.
    if len(text) > 2**20 and text.count(b'","' if kind is str else b",") >= size:
        raise wrong
    try:
        values: list[Any] = msgspec.json.decode(text, type=list[kind | list[kind | None] | None])
    except ValueError:
        raise wrong from None
    if values and isinstance(values[0], list):
        if any(not isinstance(row, list) or [len(values), len(row)] != tensor.shape for row in values):
            raise wrong
        values = list(chain.from_iterable(values))
    if len(values) != size:
        raise wrong
    if kind in (float, int):
        with contextlib.suppress(struct.error, OverflowError):  # A null among them, or worse.
            return np.frombuffer(struct.pack(f"{size}d", *values))
    if any(isinstance(value, list) for value in values):
        raise wrong
    return list(values)


def _from_binary(tensor: _Input, raw: memoryview) -> Floats | list[Any]:
    size = math.prod(tensor.shape)
    if tensor.datatype != "BYTES":
        dtype = _dtype(tensor)
        if len(raw) != size * dtype.itemsize:
            raise _bad(
                tensor, f"must have {size * dtype.itemsize:,} bytes for its shape and datatype, not {len(raw):,}"
            )
        values = np.frombuffer(raw, dtype)
        return values.tolist() if dtype.kind == "b" else values
    texts, position = [], 0
    try:
        for _ in range(size):
            end = position + 4 + struct.unpack_from("<I", raw, position)[0]
            texts.append(str(raw[position + 4 : end], "utf-8"))
            position = end
    except (struct.error, UnicodeDecodeError):
        position = -1
    if position != len(raw):
        raise _bad(tensor, f"must hold {size:,} texts in UTF-8, each after its 4-byte length")
    return texts
