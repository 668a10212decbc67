import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.app.formats.bodies import CSV, JSON, post, rows_of
from tests.programs import run_client
from tests.samples import FLAT, FLOWER, MODELS

TYPED_CALLS = """
import json, sys
from generated import Client
from generated.api.models import list_models
from generated.api.predict import predict_iris_price, predict_rent
from generated.models import IrisPriceRow, PredictIrisPriceStrategy, RentRow

client = Client(sys.argv[1])
flower = IrisPriceRow(sepal_length=5.1, sepal_width=3.5, petal_length=1.4, petal_width=0.2)
one = predict_iris_price.sync(client=client, body=flower, strategy=PredictIrisPriceStrategy.RULE).prediction
flat = RentRow(area=70.5, field_2nd_floor=True, district="Süd", age=None)
many = predict_rent.sync(client=client, body=[flat, flat], explain=True).predictions
flower.petal_width = -1
refusal = predict_iris_price.sync(client=client, body=flower).detail[0]
names = [model.name for model in list_models.sync(client=client)]
print(json.dumps([one.price, one.species, many[1].rent, many[1].imputed, many[1].explanation.base, refusal.loc, names]))
"""


@pytest.fixture(scope="module")
def spec(server):
    return server.http.get("/openapi.json").json()


@pytest.mark.parametrize("model", MODELS)
def test_each_model_has_an_operation_whose_examples_work(server, spec, model):
    operation = spec["paths"][f"/predict/{model}"]["post"]
    assert sorted(operation["parameters"][0]["schema"]["enum"]) == sorted(MODELS[model][1])
    bodies = operation["requestBody"]["content"]
    answer = server.http.post(f"/predict/{model}", json=bodies[JSON]["example"]).json()
    assert answer == operation["responses"]["200"]["content"][JSON]["example"]
    assert rows_of(post(server, model, bodies[CSV]["example"], CSV, JSON)) == [answer["prediction"]]
    assert answer["prediction"]["out_of_range"] == []


def test_features_have_types_units_and_ranges(spec):
    schemas = spec["components"]["schemas"]
    length = schemas["IrisPriceRow"]["properties"]["sepal_length"]
    assert length["exclusiveMinimum"] == 0 and "cm" in length["description"] and "4.3 to 7.9" in length["description"]
    types = [feature["type"] for feature in schemas["RentRow"]["properties"].values()]
    assert (
        types == [[kind, "null"] for kind in ("number", "boolean", "string", "number")] and length["type"] == "number"
    )
    assert [*schemas["RentRow"]["required"], "age"] == list(FLAT)


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(server, tmp_path):
    checks = ["status_code", "content_type", "response_headers", "response_schema"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += ["--checks", ",".join(["not_a_server_error", *(f"{check}_conformance" for check in checks)])]
    command += ["--seed", "1", "--max-examples", "15", "--phases", "examples,fuzzing", "--suppress-health-check", "all"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=300)
    assert done.returncode == 0 and "Tested: 11" in done.stdout, done.stdout + done.stderr


def test_a_generated_client_makes_typed_predictions(server, spec, tmp_path):
    (tmp_path / "openapi.json").write_text(json.dumps(spec))
    options = ["--path", "openapi.json", "--meta", "none", "--output-path", "generated"]
    run_client("openapi-python-client", "generate", *options, cwd=tmp_path)
    seen = json.loads(run_client("python", "-c", TYPED_CALLS, server.url, cwd=tmp_path))
    price = server.http.post("/predict/iris-price?strategy=rule", json=FLOWER).json()["prediction"]["price"]
    flat = server.http.post("/predict/rent?explain=true", json=FLAT | {"age": None}).json()["prediction"]
    rent, base = (pytest.approx(number, rel=1e-5) for number in (flat["rent"], flat["explanation"]["base"]))
    assert seen == [price, "Iris-setosa", rent, ["age"], base, ["body", "petal_width"], sorted(MODELS)]
