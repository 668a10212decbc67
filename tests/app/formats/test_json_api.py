import csv
import json

import numpy as np
import pytest

from tests.app.formats.bodies import post, problems_of, rows_of
from tests.samples import BOSTON, FLAT, FLOWER, HOUSE, IRIS, MODELS

INTERVAL, CLASS = {"price", "price_low", "price_high"}, {"species", "probabilities"}
FIELDS = {
    ("house-price", "linear"): INTERVAL,
    ("house-price", "nn"): INTERVAL,
    ("iris-species", "nn"): CLASS,
    ("iris-species", "rule"): {"species", "rule"},
    ("iris-price", "hybrid"): {"price"} | CLASS,
    ("iris-price", "rule"): {"price", "species", "rule"},
    ("iris-price", "nn"): INTERVAL,
    ("rent", "linear"): {"rent", "rent_low", "rent_high", "imputed"},
    ("grade", "nn"): {"grade", "probabilities", "imputed"},
}


def predict(server, path, row):
    response = server.http.post(f"/predict/{path}", json=row)
    assert response.status_code == 200, response.text
    return response.json()["prediction"]


def file_rows(path):
    with path.open() as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize(("model", "strategy"), FIELDS)
def test_an_answer_names_what_made_it_and_has_its_fields(server, model, strategy):
    response = server.http.post(f"/predict/{model}?strategy={strategy}", json=MODELS[model][0])
    answer = response.json()
    assert set(answer.pop("prediction")) == FIELDS[model, strategy] | {"out_of_range", "imputed"}
    assert answer == {"model": model, "version": 1, "strategy": strategy}
    assert (response.headers["x-model-version"], response.headers["x-model-strategy"]) == ("1", strategy)


@pytest.mark.parametrize("model", ["house-price", "iris-species", "iris-price"])
def test_the_default_strategy_is_the_first(server, model):
    row, strategies = MODELS[model]
    assert server.http.post(f"/predict/{model}", json=row).json()["strategy"] == strategies[0]


@pytest.mark.parametrize("count", [0, 1, 2048, 2049, 5000])
def test_an_array_is_answered_in_order(server, count):
    flowers = [FLOWER, FLOWER | {"petal_length": 4.4}, FLOWER | {"petal_length": 6.5, "petal_width": 2.2}]
    alone = [predict(server, "iris-species", flower)["probabilities"] for flower in flowers]
    rows = rows_of(server.http.post("/predict/iris-species", json=[flowers[i % 3] for i in range(count)]))
    actual, expected = ([[*p.values()] for p in some] for some in ([row["probabilities"] for row in rows], alone))
    np.testing.assert_allclose(np.reshape(actual, (-1, 3)), np.array(expected)[np.arange(count) % 3], atol=1e-5)


@pytest.mark.parametrize("content_type", [None, "application/x-www-form-urlencoded", "text/plain", ';;="'])
def test_any_other_content_type_is_read_as_json(server, content_type):
    headers = {"Content-Type": content_type} if content_type else {}
    response = server.http.post("/predict/iris-price", content=json.dumps(FLOWER), headers=headers)
    assert response.json()["prediction"] == predict(server, "iris-price", FLOWER)


@pytest.mark.parametrize(
    "body",
    [
        '{"SepalLengthCm":5.1,"Sepal.Width":3.5,"petal length (cm)":1.4,"PETAL_WIDTH":0.2}',
        '{"petal_width":"0.2","petal_length":" 1.40","sepal_width":35e-1,"sepal_length":"5.1","Id":[{"a":NaN}]}',
        json.dumps(FLOWER | {"Sepal Length": 99, "Species": None}),
        "\ufeff\n " + json.dumps(FLOWER, indent=2),
    ],
)
def test_spellings_order_and_other_keys_change_nothing(server, body):
    assert post(server, "iris-price", body).json()["prediction"] == predict(server, "iris-price", FLOWER)


def test_a_users_columns_match_their_original_spelling(server):
    row = {"Area": "70.5", "2nd floor": "yes", "District": "Su\u0308d", "Age": 20.0}
    assert predict(server, "rent", row) == predict(server, "rent", FLAT)


def test_unusual_values_are_answered_and_listed(server):
    house = predict(server, "house-price", HOUSE | {"crim": 5000, "lstat": 99})
    assert house["out_of_range"] == ["crim", "lstat"] and house["price"] == house["price_low"] == 0
    assert predict(server, "rent", FLAT | {"district": "Ost"})["out_of_range"] == ["district"]
    assert predict(server, "rent", FLAT)["out_of_range"] == []


@pytest.mark.parametrize(("model", "strategy"), FIELDS)
def test_the_largest_values_give_finite_numbers(server, model, strategy):
    row = MODELS[model][0]
    huge = [row | {name: 1e15} for name in {"crim", "rm", "sepal_length", "petal_width", "area"} & set(row)]
    response = server.http.post(f"/predict/{model}?strategy={strategy}&explain=true", json=huge)
    assert len(rows_of(response)) == len(huge) and "null" not in response.text


@pytest.mark.parametrize("blank", [None, "", "NA"])
def test_a_blank_that_training_never_saw_gets_the_typical_value(server, blank):
    typical = next(f["example"] for f in server.http.get("/models/rent").json()["features"] if f["name"] == "area")
    filled = predict(server, "rent", FLAT | {"area": typical})
    guessed = predict(server, "rent", FLAT | {"area": blank})
    assert (filled["imputed"], guessed["imputed"], guessed["rent"]) == ([], ["area"], filled["rent"])
    assert guessed["rent_low"] < filled["rent_low"] < filled["rent_high"] < guessed["rent_high"]


@pytest.mark.parametrize(("model", "strategy"), FIELDS)
def test_explanations_add_up_and_intervals_hold_the_prediction(server, model, strategy):
    path, row = f"{model}?strategy={strategy}&explain=true", MODELS[model][0]
    prediction = predict(server, path, row)
    assert prediction == predict(server, path, row)
    if (model, strategy) == ("iris-species", "rule"):
        assert "explanation" not in prediction
        return
    target, value = next(iter(prediction.items()))
    if f"{target}_low" in prediction:
        assert prediction[f"{target}_low"] < value < prediction[f"{target}_high"]
    number = prediction["probabilities"][value] if isinstance(value, str) else value
    explanation = prediction["explanation"]
    assert list(explanation["contributions"]) == [name for name in row if name != "b"]
    assert explanation["base"] + sum(explanation["contributions"].values()) == pytest.approx(number, rel=1e-5)


def test_kept_values_come_back_as_they_were_sent(server):
    ids = [7, "007", 2**70, 1.5, True, None]
    rows = [FLOWER | {"Id": one, "price": 3} for one in ids]
    answered = rows_of(server.http.post("/predict/iris-price?keep=id&keep=price&keep=id", json=rows))
    assert json.dumps([row["id"] for row in answered]) == json.dumps(ids)
    assert answered[0]["input_price"] == 3 != answered[0]["price"]


def test_the_baseline_gives_the_five_house_prices(server):
    response = server.http.post("/predict/house-price?version=2", json=file_rows(BOSTON)[:5])
    assert (response.json()["version"], response.headers["x-model-version"]) == (2, "2")
    assert [round(row["price"], 6) for row in rows_of(response)] == [
        30.595625,
        24.982998,
        30.979016,
        29.284144,
        28.673260,
    ]


def test_only_the_baseline_needs_b(server):
    row = {name: value for name, value in HOUSE.items() if name != "b"}
    assert round(predict(server, "house-price", row)["price"], 2) == 30.03
    assert problems_of(server.http.post("/predict/house-price?version=2", json=row))[0]["loc"] == ["body", "b"]


def test_the_baseline_rules_give_their_figures(server):
    flowers, order = file_rows(IRIS), np.random.RandomState(0).permutation(150)
    answers = rows_of(server.http.post("/predict/iris-price?version=2&strategy=rule", json=flowers))
    species = rows_of(server.http.post("/predict/iris-species?version=2&strategy=rule", json=flowers))
    assert [row["species"] for row in species] == [row["species"] for row in answers]
    bases = {"Iris-setosa": 7, "Iris-versicolor": 5, "Iris-virginica": 3}
    prices = [float(f["SepalLengthCm"]) + float(f["PetalWidthCm"]) + bases[f["Species"]] for f in flowers]
    right = np.array([row["species"] == flower["Species"] for row, flower in zip(answers, flowers, strict=True)])
    squares = (np.array([row["price"] for row in answers]) - prices) ** 2
    train, test = order[:120], order[120:]
    assert sorted(int(flowers[i]["Id"]) for i in test if not right[i]) == [71, 73, 78]
    figures = [round(float(values[rows].mean()), 3) for rows in (test, train) for values in (right, squares)]
    assert figures == [0.900, 0.400, 0.933, 0.267]
    assert "nearest centroid" in {row["rule"] for row in answers}
