"""The JSON part of an Open Inference Protocol request."""

import contextlib
from typing import Annotated, Any, Literal

import msgspec

from rowcast.app.formats.base import Options
from rowcast.app.formats.json.slices import SLICE_BYTES
from rowcast.models.columns.names import suggestion
from rowcast.models.decision import is_probability
from rowcast.models.errors import InvalidInputError

_PARAMETERS = {"strategy": str, "explain": bool, "binary_data_output": bool}
_MAX_INPUTS = 10_000
_MAX_HINTED_PARAMETERS = 100
_NULL = msgspec.Raw(b"null")

_Size = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class _TensorParameters(msgspec.Struct, frozen=True, gc=False):
    binary_data_size: _Size | None = None
    binary_data: bool | None = None
    classification: int = 0


class Input(msgspec.Struct):
    name: str
    shape: list[_Size]
    datatype: str
    parameters: _TensorParameters | None = None
    data: msgspec.Raw = _NULL

    def error(self, reason: str) -> InvalidInputError:
        return InvalidInputError(f"The input {self.name[:80]!r} {reason}.")


class _Output(msgspec.Struct):
    name: str
    parameters: _TensorParameters | None = None


class InferRequest(msgspec.Struct):
    inputs: list[Input]
    id: str | None = None
    parameters: dict[str, Any] | None = None
    outputs: list[_Output] | None = None


class FlatInput(Input, kw_only=True):
    datatype: Literal["FP32", "FP64"]
    data: list[float]  # type: ignore[assignment]


class _FlatRequest(InferRequest):
    """The usual JSON request, whose numbers are worth reading in the first pass."""

    inputs: list[FlatInput]  # type: ignore[assignment]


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


_decode_request = msgspec.json.Decoder(InferRequest).decode
_decode_flat = msgspec.json.Decoder(_FlatRequest).decode


def parse_request(text: bytes | memoryview) -> InferRequest:
    try:
        if len(text) > SLICE_BYTES:
            return _decode_request(_measured(text))
        with contextlib.suppress(msgspec.ValidationError):
            return _decode_flat(text)
        return _decode_request(text)
    except (ValueError, RecursionError) as error:
        reason = error if isinstance(error, msgspec.MsgspecError) else "bad UTF-8, or nested too deeply"
        raise InvalidInputError(f"The body is not an inference request: {reason}.") from None


def _measured(text: bytes | memoryview) -> bytes:
    """A long request, once it is known that nothing but its data is long."""
    outline = msgspec.json.decode(text, type=_Outline)
    shapes = [tensor.shape for tensor in outline.inputs]
    size = sum(map(len, [outline.parameters, outline.outputs, *shapes]))
    if len(outline.inputs) > _MAX_INPUTS or size > SLICE_BYTES:
        raise InvalidInputError(
            f"A request may hold {_MAX_INPUTS:,} inputs, and 1 MiB of shapes, parameters and outputs."
        )
    # It is written again because a key may be repeated, and only its last value has been measured.
    return msgspec.json.encode(outline)


def options(parameters: dict[str, Any] | None) -> Options | None:
    """What a request's parameters ask for."""
    if not parameters:
        return None
    for number, (name, value) in enumerate(parameters.items()):
        if expected := _PARAMETERS.get(name):
            if value is not None and not isinstance(value, expected):
                raise InvalidInputError(f"The parameter {name} must be a {expected.__name__}.")
        elif name == "threshold":
            if value is not None and not is_probability(value):
                raise InvalidInputError("The parameter threshold must be a number from 0 to 1.")
        elif number < _MAX_HINTED_PARAMETERS:
            # Clients and gateways add parameters of their own, so only a near miss of ours is refused.
            hint = suggestion(name, ["strategy", "explain", "threshold"])
            if hint:
                raise InvalidInputError(f"Unknown parameter {name[:80]!r}.{hint}")
    return Options(parameters.get("strategy"), bool(parameters.get("explain")), parameters.get("threshold"))
