"""The client's side of the Open Inference Protocol, in JSON and in binary."""

import struct
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import polars as pl

from benchmarks.calls import Answer

HEADER_LENGTH = "Inference-Header-Content-Length"
_DTYPES = {"FP32": "<f4", "FP64": "<f8", "INT32": "<i4", "INT64": "<i8", "BOOL": "?"}


def encode(
    rows: pl.DataFrame, fields: Mapping[str, Any], *, binary: bool, datatype: str = "FP64"
) -> tuple[bytes, dict[str, str]]:
    """A body and its headers: one matrix where every feature is a number, else a tensor per feature."""
    if all(dtype.is_numeric() for dtype in rows.dtypes):
        tensors = [("rows", rows.shape, pl.Series(rows.to_numpy().ravel()))]
    else:
        tensors = [(column.name, (rows.height, 1), column) for column in rows]
    inputs = []
    blocks = []
    for name, shape, values in tensors:
        kind = datatype if values.dtype.is_numeric() else "BYTES"
        entry: dict[str, Any] = {"name": name, "shape": shape, "datatype": kind}
        if binary:
            blocks.append(_pack(values, kind))
            entry["parameters"] = {"binary_data_size": len(blocks[-1])}
        else:
            entry["data"] = values.to_list()
        inputs.append(entry)
    head = msgspec.json.encode({"inputs": inputs, **fields})
    if not binary:
        return head, {"Content-Type": "application/json"}
    headers = {"Content-Type": "application/octet-stream", HEADER_LENGTH: str(len(head))}
    return b"".join([head, *blocks]), headers


def decode(answer: Answer) -> pl.DataFrame:
    offset = int(answer.headers.get(HEADER_LENGTH, len(answer.body)))
    columns = {}
    for output in msgspec.json.decode(answer.body[:offset])["outputs"]:
        if "data" in output:
            columns[output["name"]] = pl.Series(output["data"], strict=False)
        else:
            end = offset + output["parameters"]["binary_data_size"]
            columns[output["name"]] = _unpack(answer.body[offset:end], output["datatype"])
            offset = end
    return pl.DataFrame(columns)


def _pack(values: pl.Series, datatype: str) -> bytes:
    if datatype != "BYTES":
        return values.to_numpy().astype(_DTYPES[datatype]).tobytes()
    packed = {text: struct.pack("<I", len(text.encode())) + text.encode() for text in values.unique()}
    return b"".join(map(packed.__getitem__, values.to_list()))


def _unpack(block: bytes, datatype: str) -> pl.Series:
    if datatype != "BYTES":
        return pl.Series(np.frombuffer(block, _DTYPES[datatype]))
    texts = []
    offset = 0
    while offset < len(block):
        start = offset + 4
        offset = start + int.from_bytes(block[offset:start], "little")
        texts.append(block[start:offset].decode())
    return pl.Series(texts)
