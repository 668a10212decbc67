"""Reads an Open Inference Protocol request, with the binary tensor extension."""

import contextlib
import math
import struct
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import chain
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from app.formats.base import Rows, too_many_rows
from app.formats.json_slices import SLICE_BYTES, slices
from app.settings import Settings
from models.columns import INVALID, Feature, Floats
from models.errors import InvalidInputError
from models.model import Model
from models.names import suggestion

HEADER_LENGTH = b"inference-header-content-length"

_DTYPES = {"BOOL": "?", "FP16": "<f2", "FP32": "<f4", "FP64": "<f8"} | {
    f"{sign}INT{8 * size}": f"<{'u' if sign else 'i'}{size}" for sign in ("", "U") for size in (1, 2, 4, 8)
}
_KINDS: dict[str, Any] = {name: int if "INT" in name else float for name in _DTYPES} | {"BOOL": bool, "BYTES": str}
_DECODERS: dict[str, Callable[[bytes], list[Any]]] = {
    name: msgspec.json.Decoder(list[kind | list[kind | None] | None]).decode  # type: ignore[valid-type]
    for name, kind in _KINDS.items()
}
_PARAMETERS = {"strategy": str, "explain": bool, "binary_data_output": bool}
_MAX_INPUTS = 10_000
_AT_ONCE = 100_000  # Values of a binary tensor.
_NULL = msgspec.Raw(b"null")

_Size = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
_Values = Floats | list[Any]  # Some of a tensor's values in row-major order: an array if all are numbers.


class _TensorParameters(msgspec.Struct, frozen=True, gc=False):
    binary_data_size: _Size | None = None
    binary_data: bool | None = None
    classification: int = 0


class _Input(msgspec.Struct):
    name: str
    shape: list[_Size]
    datatype: str
    parameters: _TensorParameters | None = None
    data: msgspec.Raw = _NULL


class _Output(msgspec.Struct):
    name: str
    parameters: _TensorParameters | None = None


class InferRequest(msgspec.Struct):
    inputs: list[_Input]
    id: str | None = None
    parameters: dict[str, Any] | None = None
    outputs: list[_Output] | None = None


class _FlatInput(_Input, kw_only=True):
    datatype: Literal["FP32", "FP64"]
    data: list[float]  # type: ignore[assignment]


class _FlatRequest(InferRequest):
    """The usual JSON request, whose numbers are worth reading in the first pass."""

    inputs: list[_FlatInput]  # type: ignore[assignment]


class _InputOutline(msgspec.Struct, gc=False):
    name: msgspec.Raw
    shape: msgspec.Raw
    datatype: msgspec.Raw
    parameters: msgspec.Raw = _NULL
    data: msgspec.Raw = _NULL


class _Outline(msgspec.Struct):
    """A long request with its parts left as text, so that they can be measured before they become objects."""

    inputs: list[_InputOutline]
    id: str | None = None
    parameters: msgspec.Raw = _NULL
    outputs: msgspec.Raw = _NULL


_decode_request, _decode_flat = msgspec.json.Decoder(InferRequest).decode, msgspec.json.Decoder(_FlatRequest).decode


class TensorReader:
    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._max_rows = model, settings.max_rows

    def read(self, body: bytes, headers: Mapping[bytes, bytes]) -> Rows:
        declared = headers.get(HEADER_LENGTH, b"%d" % len(body))
        if not declared.isdigit() or len(declared) > 12 or (position := int(declared)) > len(body):
            raise InvalidInputError("Inference-Header-Content-Length must be the length of the JSON in the body.")
        view = memoryview(body)
        request = _parse(view[:position])
        count, wanted = self._layout(request.inputs)
        if count * len(self._model.features) > len(body):  # Before memory is taken on the shape's word.
            raise InvalidInputError("The inputs' shapes declare more values than the body holds.")
        x = np.empty((count, len(self._model.features)))
        for index, tensor in enumerate(request.inputs):
            size = tensor.parameters.binary_data_size if tensor.parameters else None
            raw = None if size is None else view[position : position + size]
            if (position := position + (size or 0)) > len(body):
                raise _bad(tensor, "has a binary_data_size that runs past the end of the body")
            if columns := wanted.get(index):
                if tensor.datatype not in _KINDS:
                    raise _bad(tensor, f"must have one of the datatypes {', '.join(_KINDS)}")
                pieces = _from_json(tensor) if raw is None else _from_binary(tensor, raw)
                _fill(x[:, columns].reshape(-1, copy=False), pieces, self._model.features[columns])
        if position != len(body):
            raise InvalidInputError("The body has bytes that no input's binary_data_size accounts for.")
        request.inputs = []  # They refer to the body, which can now be freed.
        return Rows(x, count, options=_options(request.parameters), request=request)

    def _layout(self, inputs: list[_Input]) -> tuple[int, dict[int, slice]]:
        """The number of rows, and for each input that is needed, the columns that it fills."""
        names = self._model.names
        if len(inputs) == 1 and (len(names) > 1 or len(inputs[0].shape) == 2):
            if len(inputs[0].shape) != 2 or inputs[0].shape[1] != len(names):
                raise _bad(inputs[0], f"must have the shape [rows, {len(names)}], for: {', '.join(names)}")
            count, wanted = inputs[0].shape[0], {0: slice(None)}
        else:
            positions, problems = self._model.matcher.match([tensor.name for tensor in inputs])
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


def _parse(text: bytes | memoryview) -> InferRequest:
    try:
        if len(text) > SLICE_BYTES:
            outline = msgspec.json.decode(text, type=_Outline)
            parts = (outline.parameters, outline.outputs, *(tensor.shape for tensor in outline.inputs))
            if len(outline.inputs) > _MAX_INPUTS or sum(map(len, parts)) > SLICE_BYTES:
                raise InvalidInputError(
                    f"A request may hold {_MAX_INPUTS:,} inputs, and 1 MiB of shapes, parameters and outputs."
                )
            text = msgspec.json.encode(outline)  # Without repeated keys, whose earlier values were not measured.
        else:
            with contextlib.suppress(msgspec.ValidationError):
                return _decode_flat(text)
        return _decode_request(text)
    except (ValueError, RecursionError) as error:
        reason = error if isinstance(error, msgspec.MsgspecError) else "bad UTF-8, or nested too deeply"
        raise InvalidInputError(f"The body is not an inference request: {reason}.") from None


def _options(parameters: dict[str, Any] | None) -> tuple[str | None, bool] | None:
    if not parameters:
        return None
    for number, (name, value) in enumerate(parameters.items()):
        if name in _PARAMETERS:
            if value is not None and not isinstance(value, _PARAMETERS[name]):
                raise InvalidInputError(f"The parameter {name} must be a {_PARAMETERS[name].__name__}.")
        # Clients and gateways add parameters of their own, so only a near miss of ours is refused.
        elif number < 100 and (hint := suggestion(name, ["strategy", "explain"])):
            raise InvalidInputError(f"Unknown parameter {name[:80]!r}.{hint}")
    return parameters.get("strategy"), bool(parameters.get("explain"))


def _fill(entries: Floats, pieces: Iterator[_Values], features: tuple[Feature, ...]) -> None:
    """Turns a tensor's values into matrix entries; `features` are its columns."""
    start, width = 0, len(features)
    for values in pieces:
        block = entries[start : start + len(values)]
        if isinstance(values, np.ndarray):
            block[:] = values
            np.copyto(block, INVALID, where=np.isnan(block))  # In the matrix, NaN would mean a blank.
        for index, feature in enumerate(features):
            if isinstance(values, list) or feature.kind == "category":
                own = slice((index - start) % width, None, width)
                cells = values[own] if isinstance(values, list) else block[own].tolist()
                block[own] = list(map(cache(feature.encode), cells))
        start += len(values)


def _bad(tensor: _Input, reason: str) -> InvalidInputError:
    return InvalidInputError(f"The input {tensor.name[:80]!r} {reason}.")


def _json_values(tensor: _Input) -> Iterator[list[Any]]:
    if isinstance(tensor, _FlatInput):
        yield tensor.data
    else:
        yield from (_DECODERS[tensor.datatype](text) for _, text in slices(bytes(tensor.data)))


def _from_json(tensor: _Input) -> Iterator[_Values]:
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
        raise _bad(tensor, f"must have {size} values in `data`, flat or nested as its shape") from None


def _packed(values: list[Any], datatype: str) -> _Values:
    if _KINDS[datatype] in (float, int):
        with contextlib.suppress(struct.error, OverflowError):  # A null among them, or worse.
            return np.frombuffer(struct.pack(f"{len(values)}d", *values))
    if list in map(type, values):
        raise ValueError
    return values


def _from_binary(tensor: _Input, raw: memoryview) -> Iterator[_Values]:
    size = math.prod(tensor.shape)
    if tensor.datatype != "BYTES":
        dtype = np.dtype(_DTYPES[tensor.datatype])
        if len(raw) != (expected := size * dtype.itemsize):
            raise _bad(tensor, f"must have {expected:,} bytes for its shape and datatype, not {len(raw):,}")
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
        raise _bad(tensor, f"must hold {size:,} texts in UTF-8, each after its 4-byte length")
