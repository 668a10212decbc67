"""Writes an Open Inference Protocol response: one tensor per table column."""

import struct
from typing import Any

import msgspec

from rowcast.app.formats.base import BLOCK_ROWS, Output, Rows, shares
from rowcast.app.formats.tensor.request import InferRequest
from rowcast.models.answer import Answer, Coded, FlatAnswer
from rowcast.models.arrays import Floats
from rowcast.models.errors import InvalidInputError
from rowcast.models.model import Model


def datatype(column: Floats | Coded) -> str:
    return "BYTES" if isinstance(column, Coded) else "FP64"


class TensorWriter:
    def __init__(self, model: Model) -> None:
        self._opening = {"model_name": model.name, "model_version": str(model.version)}

    def write(self, answer: Answer, requests: list[Rows], strategy: str) -> list[Output]:
        return [self._write(rows, columns, strategy) for rows, columns in shares(answer, requests)]

    def _write(self, rows: Rows, columns: FlatAnswer, strategy: str) -> Output:
        request: InferRequest = rows.request
        tensors = []
        blobs = []
        for name, is_binary in _wanted(request, columns).items():
            column = columns[name]
            tensor: dict[str, Any] = {"name": name, "datatype": datatype(column), "shape": [rows.count]}
            if is_binary:
                blob = _to_binary(column)
                blobs.append(blob)
                tensor["parameters"] = {"binary_data_size": len(blob)}
            elif rows.count > BLOCK_ROWS:
                # Encoding each column at once frees its objects before the next column's are made.
                tensor["data"] = msgspec.Raw(msgspec.json.encode(column.tolist()))
            else:
                tensor["data"] = column.tolist()
            tensors.append(tensor)

        response: dict[str, Any] = dict(self._opening)
        if request.id is not None:
            response["id"] = request.id
        response["parameters"] = {"strategy": strategy}
        response["outputs"] = tensors
        text = msgspec.json.encode(response)
        if not blobs:
            return Output(text)
        return Output(b"".join([text, *blobs]), "application/octet-stream", json_length=len(text))


def _wanted(request: InferRequest, columns: FlatAnswer) -> dict[str, bool]:
    """The outputs that are asked for, by default all, and whether each is to be binary."""
    binary_by_default = bool(request.parameters and request.parameters.get("binary_data_output"))
    if not request.outputs:
        return dict.fromkeys(columns, binary_by_default)
    wanted = {}
    for output in request.outputs:
        if output.name not in columns:
            raise InvalidInputError(f"There is no output {output.name[:80]!r}. The outputs are: {', '.join(columns)}.")
        wanted[output.name] = binary_by_default
        if parameters := output.parameters:
            if parameters.classification:
                raise InvalidInputError("Leave out the classification parameter: the class is an output of its own.")
            if parameters.binary_data is not None:
                wanted[output.name] = parameters.binary_data
    return wanted


def _to_binary(column: Floats | Coded) -> bytes:
    if not isinstance(column, Coded):
        return column.astype("<f8", copy=False).tobytes()
    texts = [value.encode() for value in column.values]
    with_lengths: tuple[bytes, ...] = tuple(struct.pack("<I", len(text)) + text for text in texts)
    if len(with_lengths) == 1:
        return with_lengths[0] * len(column.codes)
    return b"".join(Coded(column.codes, with_lengths).tolist())
