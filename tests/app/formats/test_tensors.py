import gzip
import json
import struct
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowcast.app.formats.json import slices as json_slices
from rowcast.app.formats.tensor import request as tensor_request
from rowcast.app.formats.tensor import values as tensor_values
from rowcast.app.http.dialects import OPEN_INFERENCE
from tests.app.formats.bodies import plan_for
from tests.samples import FLAT, FLOWER

VALUES = list(FLOWER.values())
RAW = struct.pack("<4f", *VALUES)


def tensor(**changes):
    return {"name": "x", "shape": [1, 4], "datatype": "FP32", "data": VALUES} | changes


def binary(size, **changes):
    return {"name": "x", "shape": [1, 4], "datatype": "FP32", "parameters": {"binary_data_size": size}} | changes


def framed(inputs, raw=b"", **fields):
    head = json.dumps({"inputs": inputs} | fields).encode()
    return head + raw, {"Inference-Header-Content-Length": str(len(head))}


def infer(server, body, headers, model="iris-price"):
    return server.http.post(f"/v2/models/{model}/infer", content=body, headers=headers)


def by_name(row):
    return [{"name": name, "shape": [1], "datatype": "BYTES", "data": [str(value)]} for name, value in row.items()]


REFUSED = [
    (framed([tensor(shape=[4])]), "shape [rows, 4], for: sepal_length"),
    (framed([tensor(shape=[2, 2])]), "shape [rows, 4]"),
    (framed([tensor(shape=[-1, 4])]), "shape[0]"),
    (framed([tensor(shape=[2, 4])]), "8 FP32 values"),
    (framed([tensor(shape=[200_000, 4])]), "more values than the body holds"),
    (framed([tensor(data=[*VALUES, 1])]), "4 FP32 values"),
    (framed([tensor(data=[VALUES[:2], VALUES[2:]])]), "nested as its shape"),
    (framed([tensor(data=[1, 2, 3, [4]])]), "nested as its shape"),
    (framed([tensor(data=["1", "2", "3", "4"])]), "4 FP32 values"),
    (framed([tensor(data=[True, 1, 1, 1])]), "4 FP32 values"),
    (framed([tensor(datatype="INT32")]), "4 INT32 values"),
    (framed([tensor(datatype="INT64", data=[10**400, 1, 1, 1])]), "row 0, sepal_length"),
    (framed([tensor(datatype="BOOL", data=[True] * 4)]), "row 0, sepal_length"),
    (framed([tensor(datatype="FP128")]), "one of the datatypes"),
    (framed([tensor(data=[1, None, 1, 1])]), "row 0, sepal_width"),
    (framed([binary(16)], struct.pack("<4f", 1, 1, np.nan, 1)), "row 0, petal_length"),
    (framed([binary(16)], RAW[:12]), "past the end"),
    (framed([binary(12)], RAW[:12]), "16 bytes"),
    (framed([binary(16)], RAW + b"x"), "accounts for"),
    (framed([binary(16, datatype="BYTES")], RAW), "4-byte length"),
    (framed([binary(20, datatype="BYTES")], b"\1\0\0\0\xff" * 4), "UTF-8"),
    (framed([]), "sepal_length: Required"),
    (framed([*by_name(FLOWER)[:3], tensor(name="petal_width", shape=[4])]), "shape [1] or [1, 1]"),
    (framed([tensor()], parameters={"strategy": "best"}), "hybrid, rule, nn"),
    (framed([tensor()], parameters={"stratgy": "nn"}), "Did you mean 'strategy'"),
    (framed([tensor()], parameters={"explain": "yes"}), "must be a bool"),
    (framed([tensor()], parameters={"x": [0] * 2**19}), "1 MiB of shapes"),
    (framed([tensor()], outputs=[{"name": "cost"}]), "The outputs are: price"),
    ((b"{}", {"Inference-Header-Content-Length": "3"}), "Inference-Header-Content-Length"),
    ((b"{}", {"Inference-Header-Content-Length": "-1"}), "Inference-Header-Content-Length"),
    ((b'{"inputs":[],"id":"\xff"}', {}), "not an inference request"),
    ((b'{"x":' + b"[" * 500_000, {}), "nested too deeply"),
    ((json.dumps(FLOWER), {}), "`inputs`"),
]


@pytest.mark.parametrize(("message", "advice"), REFUSED, ids=[advice for _, advice in REFUSED])
def test_a_bad_request_gets_the_protocols_error(server, message, advice):
    response = infer(server, *message)
    assert (response.status_code, response.headers["content-type"]) == (400, "application/json")
    assert list(response.json()) == ["error"] and advice in response.json()["error"]


def test_a_binary_nan_is_a_blank_as_a_null_is(server):
    others = by_name(FLAT)[:3]
    nan = infer(
        server, *framed([*others, binary(8, name="age", shape=[1], datatype="FP64")], struct.pack("d", np.nan)), "rent"
    )
    assert nan.json()["outputs"][-1]["data"] == ["age"]
    null = framed([*others, tensor(name="age", shape=[1], data=[None])], outputs=[{"name": "imputed"}])
    assert infer(server, *null, "rent").json()["outputs"][0]["data"] == ["age"]


def test_the_limits_hold(server):
    for response, limit in [
        (infer(server, gzip.compress(bytes(32 * 2**20 + 1)), {"Content-Encoding": "gzip"}), "32 MiB"),
        (infer(server, *framed([tensor(shape=[2**40, 4])])), "250,000 rows"),
        (
            infer(server, *framed([binary(16016, shape=[1001, 4])], RAW * 1001, parameters={"explain": True})),
            "1,000 rows",
        ),
    ]:
        assert response.status_code == 413 and limit in response.json()["error"]


def test_an_outputs_own_setting_overrides_the_requests(server):
    outputs = [{"name": "species", "parameters": {"binary_data": False}}, {"name": "price"}]
    parameters = {"binary_data_output": True, "priority": 1}
    response = infer(server, *framed([tensor(data=[VALUES])], id="é", outputs=outputs, parameters=parameters))
    length = int(response.headers["inference-header-content-length"])
    assert json.loads(response.content[:length]) == {
        "model_name": "iris-price",
        "model_version": "1",
        "id": "é",
        "parameters": {"strategy": "hybrid"},
        "outputs": [
            {"name": "species", "datatype": "BYTES", "shape": [1], "data": ["Iris-setosa"]},
            {"name": "price", "datatype": "FP64", "shape": [1], "parameters": {"binary_data_size": 8}},
        ],
    }
    assert struct.unpack("<d", response.content[length:]) == pytest.approx([12.3])


def test_a_repeated_key_cannot_smuggle_a_long_part_past_the_limit(store):
    reader = plan_for(store, "iris-price", dialect=OPEN_INFERENCE).reader
    body = b'{"parameters":{"x":[%s[]]},"parameters":{},"inputs":[%s]}' % (
        b"[]," * 2**20,
        json.dumps(tensor()).encode(),
    )
    with patch.object(tensor_request, "_decode_request", wraps=tensor_request._decode_request) as decode:
        assert reader.read(body).count == 1
    assert len(decode.call_args.args[0]) < 1000


def test_no_rows_give_empty_outputs(server):
    outputs = infer(server, *framed([tensor(shape=[0, 4], data=[])])).json()["outputs"]
    assert outputs and all((output["shape"], output["data"]) == ([0], []) for output in outputs)


def test_a_tensor_read_in_pieces_keeps_each_value_in_its_column(store):
    named, reader = plan_for(store, "rent").reader, plan_for(store, "rent", dialect=OPEN_INFERENCE).reader
    numbers, districts = st.integers(0, 99).map(str), st.sampled_from(["Nord", "Süd", '"],['])

    @given(
        st.lists(st.tuples(numbers, st.sampled_from(["yes", "no"]), districts, numbers), max_size=9), st.integers(1, 30)
    )
    def check(rows, size):
        expected = named.read(json.dumps([dict(zip(FLAT, row, strict=True)) for row in rows]).encode()).data
        flat, texts = [cell for row in rows for cell in row], {"shape": [len(rows), 4], "datatype": "BYTES"}
        raw = b"".join(struct.pack("<I", len(cell.encode())) + cell.encode() for cell in flat)
        messages = [framed([tensor(data=data, **texts)]) for data in (flat, rows)]
        with (
            patch.object(json_slices, "SLICE_BYTES", size),
            patch.object(tensor_values, "_AT_ONCE", size),
            patch.object(tensor_request, "SLICE_BYTES", 60),
        ):
            for body, headers in [*messages, framed([binary(len(raw), **texts)], raw)]:
                length = headers["Inference-Header-Content-Length"].encode()
                assert bytes(reader.read(body, int(length)).data) == expected

    check()
