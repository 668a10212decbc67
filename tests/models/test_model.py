import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from rowcast.models.device import CPU, torch_device
from rowcast.models.errors import InvalidInputError
from rowcast.models.model import Model
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context
from rowcast.models.predictors.linear import Linear
from rowcast.models.shapley import Shapley
from rowcast.models.store.store import Store
from tests.samples import FLOWER, HOUSE


@pytest.fixture
def house(store):
    return Store(store).load("house-price")


def row(model, values, **changes):
    return np.array([[feature.type.parse((values | changes)[feature.name]) for feature in model.features]])


def test_a_linear_explanation_is_exact(house):
    x = row(house, HOUSE)
    scaler, weights = house.parts["linear"].parts["encoder"].arrays, house.parts["linear"].arrays
    expected = (x - np.mean(house.manifest.background, axis=0)) / scaler["scale"] * weights["weights"][:, 0]
    assert house.predict(x, "linear", True)["explanation"].contributions.numbers == pytest.approx(expected)


def test_a_linear_feature_far_from_zero_keeps_its_digits():
    scaler = {"source": [0], "code": [-1], "knee": [0.0], "mean": [1e15 - 50], "scale": [30.0]}
    weights = {"weights": [[10.0]], "intercept": [0.0]}
    scaler, weights = ({key: np.array(value) for key, value in arrays.items()} for arrays in (scaler, weights))
    part = Part("linear", weights, parts={"encoder": Part("scaler", scaler)})
    value = Linear(part, Context((), (), CPU)).predict(np.array([[1e15 - 49]]))["value"]
    assert value == pytest.approx([1 / 3], rel=1e-12)


def test_the_estimate_is_the_shapley_value_where_features_interact_in_pairs():
    random = np.random.default_rng(0)
    background, x, pairs = random.normal(size=(3, 5)), random.normal(size=(1, 5)), random.normal(size=(5, 5))

    def score(points):
        return ((points @ pairs) * points).sum(axis=1)

    exact = np.zeros(5)
    for order in itertools.permutations(range(5)):
        points = background.copy()
        for feature in order:
            before = score(points).mean()
            points[:, feature] = x[0, feature]
            exact[feature] += (score(points).mean() - before) / math.factorial(5)
    assert Shapley(background, np.arange(x.shape[1])).explain(score, x, np.zeros(1, int))[1][0] == pytest.approx(exact)


def test_a_row_too_wide_for_one_block_is_explained_alike_in_bounded_stretches(monkeypatch):
    random, sizes = np.random.default_rng(0), []
    background, x = random.normal(size=(3, 30)), random.normal(size=(2, 30))

    def score(points):
        sizes.append(points.size)
        return np.sin(points).prod(axis=1)

    whole = Shapley(background, np.arange(x.shape[1])).explain(score, x, np.zeros(2, int))
    monkeypatch.setattr("rowcast.models.shapley._BLOCK_CELLS", 1000)
    sizes.clear()
    assert all(
        map(
            np.array_equal,
            Shapley(background, np.arange(x.shape[1])).explain(score, x, np.zeros(2, int)),
            whole,
            strict=True,
        )
    )
    assert max(sizes) <= 1000


def test_a_price_stops_at_zero_and_its_explanation_with_it(house):
    x = row(house, HOUSE, lstat=100, crim=80)
    answer = house.predict(x, "linear", explain=True)
    assert house.runners["linear"].run(x)["value"][0] < 0
    assert (answer["price"][0], answer["price_low"][0]) == (0, 0)
    assert answer["explanation"].contributions.numbers.sum() == pytest.approx(-answer["explanation"].base[0])


def test_ranges_are_compared_in_float32(store):
    model = Store(store).load("iris-species")
    widest = row(model, FLOWER, sepal_length=float(np.float32(7.9)), sepal_width=4.4, petal_width=2.51)
    assert model.predict(widest, "nn")["out_of_range"].tolist() == [("petal_width",)]


@pytest.mark.parametrize("name", ["rule", "out_of_range", "explanation", "contribution_crim"])
def test_a_target_that_clashes_is_renamed(house, name):
    manifest = house.manifest.model_copy(update={"target": house.target.model_copy(update={"name": name})})
    answer = Model("clash", 1, manifest, house.parts).predict(house.typical, "linear")
    assert list(answer)[:4] == [f"predicted_{name}", f"predicted_{name}_low", f"predicted_{name}_high", "out_of_range"]


def test_only_batches_that_repay_the_trip_go_to_the_gpu(store):
    gpu, sent = torch_device("cpu", min_rows=10), []
    model = Store(store).load("house-price", gpu=replace(gpu, put=lambda a: (sent.append(a), gpu.put(a))[1]))
    sent.clear()
    for count in (9, 10):
        model.predict(model.typical.repeat(count, axis=0), "nn")
    assert list(map(len, sent)) == [10]


@pytest.mark.parametrize("rows", [1, 100])
@pytest.mark.parametrize("change", [{"chas": 0.5}, {"zn": -1e-60}, {"age": 100.000001}])
def test_an_impossible_value_is_refused_even_within_the_seen_range(house, rows, change):
    with pytest.raises(InvalidInputError, match=next(iter(change))):
        house.predict(row(house, HOUSE, **change).repeat(rows, axis=0), "linear")
