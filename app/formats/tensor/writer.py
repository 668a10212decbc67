"""Writes an Open Inference Protocol response: one tensor per table column."""

import struct
from typing import Any

import msgspec

from rowcast.app.formats.base import BLOCK_ROWS, Rows, shares
from rowcast.app.formats.tensor.request import HEADER_LENGTH, InferRequest
from rowcast.app.http.replies import JSON, Headers, Reply
from rowcast.models.answer import Answer, Coded, FlatAnswer
from rowcast.models.arrays import Floats
from rowcast.models.errors import InvalidInputError
from rowcast.models.model import Model

_BINARY = (b"content-type", b"application/octet-stream")


def datatype(column: Floats | Coded) -> str:
    return "BYTES" if isinstance(column, Coded) else "FP64"


class TensorWriter:
    def __init__(self, model: Model) -> None:
        self._opening = {"model_name": model.name, "model_version": str(model.version)}

    def write(self, answer: Answer, requests: list[Rows], strategy: str, headers: Headers) -> list[Reply]:
        return [self._reply(rows, columns, strategy, headers) for rows, columns in shares(answer, requests)]

    def _reply(self, rows: Rows, columns: FlatAnswer, strategy: str, headers: Headers) -> Reply:
        request: InferRequest = rows.request
        outputs, blobs = [], []
        for name, binary in _wanted(request, columns).items():
            column = columns[name]
            output: dict[str, Any] = {"name": name, "datatype": datatype(column), "shape": [rows.count]}
            if binary:
                blobs.append(_to_binary(column))
                output["parameters"] = {"binary_data_size": len(blobs[-1])}
            elif rows.count > BLOCK_ROWS:
                output["data"] = msgspec.Raw(msgspec.json.encode(column.tolist()))
            else:
                output["data"] = column.tolist()
            outputs.append(output)
        echo = {} if request.id is None else {"id": request.id}
        head = msgspec.json.encode({**self._opening, **echo, "parameters": {"strategy": strategy}, "outputs": outputs})
        if not blobs:
            return Reply(200, (JSON, *headers), head)
        return Reply(200, (_BINARY, (HEADER_LENGTH, b"%d" % len(head)), *headers), b"".join([head, *blobs]))


def _wanted(request: InferRequest, columns: FlatAnswer) -> dict[str, bool]:
    """The outputs asked for, and whether each is to be binary."""
    binary = bool(request.parameters and request.parameters.get("binary_data_output"))
    wanted = {}
    for output in request.outputs or ():
        if output.name not in columns:
            raise InvalidInputError(f"There is no output {output.name[:80]!r}. The outputs are: {', '.join(columns)}.")
        own = output.parameters
        if own and own.classification:
            raise InvalidInputError("Leave out the classification parameter: the class is an output of its own.")
        wanted[output.name] = own.binary_data if own and own.binary_data is not None else binary
    return wanted or dict.fromkeys(columns, binary)


def _to_binary(column: Floats | Coded) -> bytes:
    if isinstance(column, Coded):
        texts = (value.encode() for value in column.values)
        return b"".join(Coded(column.codes, tuple(struct.pack("<I", len(text)) + text for text in texts)).tolist())
    return column.astype("<f8", copy=False).tobytes()
