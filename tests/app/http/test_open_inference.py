import json
from pathlib import Path

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.app.formats.bodies import ARROW, JSON, close_to, post, rows_of
from tests.programs import run_client
from tests.samples import FLOWER, MODELS


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as connected:
        yield connected


def tensor(name, array, binary=True):
    return triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array, binary)


def columns(row, dtype=np.float64, binary=True):
    dtypes = {str: object, bool: bool}
    return [tensor(name, np.array([v, v], dtypes.get(type(v), dtype)), binary) for name, v in row.items()]


def last_row(result):
    cells = {output["name"]: result.as_numpy(output["name"])[-1] for output in result.get_response()["outputs"]}
    return {name: cell.decode() if isinstance(cell, bytes) else cell for name, cell in cells.items()}


def expected(server, model, query=""):
    (row,) = rows_of(post(server, f"{model}?{query}", json.dumps(MODELS[model][0]), JSON, ARROW))
    return close_to(row, rel=1e-4, abs=1e-6)


def test_triton_reads_health_and_metadata(client):
    assert client.is_server_live() and client.is_server_ready() and client.is_model_ready("iris-price", "2")
    assert not client.is_model_ready("iris") and not client.is_model_ready("iris-price", "9")
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert client.get_model_metadata("house-price", "2")["versions"] == ["1", "2"]
    inputs = [(one["name"], one["datatype"]) for one in client.get_model_metadata("rent")["inputs"]]
    assert inputs == [("area", "FP64"), ("2nd_floor", "BOOL"), ("district", "BYTES"), ("age", "FP64")]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("binary", "compression"), [(True, None), (False, None), (True, "gzip"), (False, "deflate")])
def test_triton_sends_a_tensor_per_feature(server, client, model, dtype, binary, compression):
    described = client.get_model_metadata(model)["outputs"]
    outputs = None if binary else [triton.InferRequestedOutput(output["name"], False) for output in described]
    result = client.infer(
        model,
        columns(MODELS[model][0], dtype, binary)[::-1],
        outputs=outputs,
        request_id="mine",
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    )
    assert last_row(result) == expected(server, model) and result.get_response()["id"] == "mine"
    pairs = [[(o["name"], o["datatype"]) for o in some] for some in (described, result.get_response()["outputs"])]
    assert pairs[0] == pairs[1]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("binary", [True, False])
def test_triton_sends_one_matrix_to_each_strategy(server, client, model, binary):
    row, strategies = MODELS[model]
    values = [row[feature["name"]] for feature in server.http.get(f"/models/{model}").json()["features"]]
    matrix = np.array([list(map(str, values))], object) if "district" in row else np.array([values], np.float32)
    for strategy in strategies:
        result = client.infer(
            model, [tensor("any", matrix, binary)], parameters={"strategy": strategy, "explain": True}
        )
        assert last_row(result) == expected(server, model, f"strategy={strategy}&explain=true")


@pytest.mark.parametrize("model", ["house-price", "iris-species", "iris-price"])
def test_triton_pins_a_version(server, client, model):
    result = client.infer(model, columns(MODELS[model][0]), model_version="2")
    assert result.get_response()["model_version"] == "2" and last_row(result) == expected(server, model, "version=2")


def test_a_threshold_sent_as_fp32_is_not_over_it(client):
    flower = {"sepal_length": 6.0, "sepal_width": 3.0, "petal_length": 4.5, "petal_width": 1.6}
    fp32, fp64 = (
        last_row(client.infer("iris-species", columns(flower, dtype), "2", parameters={"strategy": "rule"}))
        for dtype in (np.float32, np.float64)
    )
    assert fp32 == fp64 and fp32["rule"] == "nearest centroid"


@pytest.mark.parametrize(
    ("model", "version", "change", "status", "text"),
    [
        ("iris-price", "", {"petal_width": -1}, "400", "row 0, petal_width: Must be a number above 0"),
        ("iris", "", {}, "404", "iris-price, iris-species"),
        ("iris-price", "latest", {}, "404", "1, 2"),
    ],
)
def test_triton_shows_an_errors_text(client, model, version, change, status, text):
    with pytest.raises(InferenceServerException) as refusal:
        client.infer(model, columns(FLOWER | change), version)
    assert refusal.value.status() == status and text in refusal.value.message()


@pytest.mark.parametrize(
    "path", ["/v2/nothing/", "/v2/models/iris", "/v2/models/iris-price/infer", "/v2/repository/index"]
)
def test_every_error_under_v2_has_the_protocols_shape(server, path):
    response = server.http.get(path)
    assert response.is_client_error and response.headers["content-type"] == JSON and list(response.json()) == ["error"]


def test_kserve_calls_every_model(server):
    rows = json.dumps({model: row for model, (row, _) in MODELS.items()})
    seen = json.loads(run_client("python", Path(__file__).with_name("kserve_client.py"), server.url, input=rows))
    assert seen["health"] == [True] * 7 and "petal_width: Must be a number above 0" in seen["error"]
    for model in MODELS:
        assert seen[model] == [expected(server, model, "strategy=nn")] * 2
