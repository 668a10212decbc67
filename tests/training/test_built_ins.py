"""The baselines' exact figures, and the defaults' held-out scores. `make bench-accuracy` is the full measure."""

import numpy as np
import pytest

from rowcast.models.scores import Outcomes, predict_outputs
from rowcast.models.store.store import Store
from rowcast.training.dataset import read_table, to_dataset
from rowcast.training.fitting import fit
from rowcast.training.recipe import built_in
from rowcast.training.splits import Splitter

THETA = [22.65365393, -0.06590317, 0.64831977, -0.18460845, 0.76100326, -1.12507124, 3.03972749]
THETA += [-0.11594876, -2.25233247, 0.81150778, -0.56628214, -1.82116539, 0.88059889, -3.70432229]


def dataset(name, baseline=False):
    recipe = built_in(name, baseline)
    return to_dataset(recipe, read_table(recipe))


def test_the_house_baseline(store):
    model, rows = Store(store).load("house-price", 2), dataset("house-price", baseline=True).rows
    weights = model.parts["linear"].arrays
    assert np.append(weights["intercept"], weights["weights"]).round(8).tolist() == THETA
    prices = model.runners["linear"].run(rows.x)["value"]
    assert prices[:5].round(6).tolist() == [30.595625, 24.982998, 30.979016, 29.284144, 28.673260]
    assert round(np.mean((prices - rows.values) ** 2), 3) == 22.636
    again = fit(built_in("house-price", True), dataset("house-price", True), "linear", np.arange(506))
    assert again.losses[-1][0] == 683


def test_the_rule_baseline(store):
    model, rows = Store(store).load("iris-price", 2), dataset("iris-price").rows
    for chosen, figures in zip(Splitter(0).holdout(150, 0.2), [(0.933, 0.267), (0.9, 0.4)], strict=True):
        outputs = predict_outputs(model, rows.x[chosen], "rule")
        scores = Outcomes(rows.values[chosen], rows.classes[chosen]).scores(outputs)
        assert (round(scores["accuracy"], 3), round(scores["mse"], 3)) == figures
    assert sorted(chosen[outputs["class"] != rows.classes[chosen]] + 1) == [71, 73, 78]


@pytest.mark.parametrize(
    ("name", "version", "strategy", "measure", "low", "high"),
    [
        ("iris-price", 2, "nn", "mse", 0.18, 0.35),
        ("iris-price", 2, "hybrid", "accuracy", 0.9, 0.967),
        ("iris-species", 2, "nn", "accuracy", 0.9, 0.967),
        ("house-price", 1, "linear", "mse", 22, 25),
        ("house-price", 1, "nn", "mse", 6, 10),
        ("iris-species", 1, "rule", "accuracy", 0.973, 1),
        ("iris-species", 1, "nn", "log_loss", 0, 0.08),
        ("iris-price", 1, "hybrid", "mse", 0, 0.11),
        ("iris-price", 1, "nn", "mse", 0.08, 0.19),
    ],
)
def test_held_out_scores(store, name, version, strategy, measure, low, high):
    assert low <= Store(store).manifest(name, version).strategies[strategy].scores[measure] <= high


def test_the_default_house_model_is_the_least_squares_optimum_without_b(store):
    model, rows = Store(store).load("house-price"), dataset("house-price").rows
    prices = model.runners["linear"].run(rows.x)["value"]
    assert "b" not in model.names
    assert round(prices[0], 2) == 30.03
    assert (prices - rows.values) @ rows.x == pytest.approx(0, abs=1e-6)


def test_the_default_rules_leave_setosa_a_margin(store):
    x = np.array([[5.1, 3.5, 2.0, 0.2]])
    species = [Store(store).load("iris-species", v).predict(x, "rule")["species"].tolist() for v in (1, 2)]
    assert species == [["Iris-setosa"], ["Iris-virginica"]]
