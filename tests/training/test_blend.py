"""Trees, the blend, and the choice of the default strategy."""

from dataclasses import replace

import catboost
import numpy as np
import pytest

from rowcast.models.columns.column import Column, Target
from rowcast.models.errors import RecipeError
from rowcast.models.scores import Outcomes, predict_outputs
from rowcast.models.store import artifact
from rowcast.models.tables.labelled import Labelled
from rowcast.training.choice import default_strategy
from rowcast.training.dataset import Dataset
from rowcast.training.fitters import trees
from rowcast.training.fitters.blend import BlendFitter
from rowcast.training.fitting import fit, fit_each
from rowcast.training.recipe import parse_recipe
from rowcast.training.train import train

TREES = {"kind": "trees", "trees": 60}
NETWORK = {"kind": "bent-network", "steps": 300, "members": 2}
BLEND = {"kind": "blend", "members": {"trees": TREES, "nn": NETWORK, "additive": {"kind": "linear", "bends": 6}}}
ALL = {"blend": BLEND, "trees": TREES, "nn": NETWORK, "linear": {"kind": "linear"}}
CODES = tuple(f"c{number}" for number in range(150))
FEATURES = (Column(name="a"), Column(name="b"), Column(name="code", kind="category", categories=CODES))


def problem(truth, strategies=ALL, classes=0, rows=600, seed=0, **settings):
    random = np.random.default_rng(seed)
    x = np.column_stack([random.uniform(-2, 2, (rows, 2)), random.integers(len(CODES), size=rows)])
    values = truth(*x.T) + random.normal(0, 0.3, rows)
    target = Target(name="y")
    labelled = Labelled(x, values, None)
    if classes:
        target = Target(name="y", kind="category", categories=[f"k{number}" for number in range(classes)])
        labelled = Labelled(x, None, values.argsort().argsort() * classes // rows)
    document = {"name": "test", "target": target, "features": FEATURES, "strategies": strategies} | settings
    return parse_recipe(document, "test"), Dataset(FEATURES, target, labelled)


def curved(a, b, code):
    return a * b + np.sin(3 * a)


def test_the_blend_wins_where_the_truth_is_curved_and_its_score_holds_on_new_rows():
    model = train(*problem(curved), jobs=1).model
    scores = model.manifest.scores
    assert model.strategy(None) != "linear" and scores["blend"]["rmse"] < 0.4 * scores["linear"]["rmse"]
    assert sum(model.parts["blend"].data["weights"].values()) == pytest.approx(1)
    new = problem(curved, rows=5000, seed=1)[1].rows
    answer = model.predict(new.x, "blend")
    assert 0.75 < np.sqrt(np.mean((answer["y"] - new.values) ** 2)) / scores["blend"]["rmse"] < 1.05
    assert np.mean((answer["y_low"] <= new.values) & (new.values <= answer["y_high"])) > 0.87


def test_the_cheaper_strategy_is_the_default_where_the_truth_is_a_line():
    assert train(*problem(lambda a, b, code: 2 * a - b), jobs=1).model.strategy(None) == "linear"


@pytest.mark.parametrize("classes", [0, 2])
def test_no_strategy_finds_anything_in_noise_however_many_categories_it_has(classes):
    scores = train(*problem(lambda a, b, code: 0 * a, classes=classes), jobs=1).model.manifest.scores
    for own in scores.values():
        assert own["log_loss"] > 0.68 if classes else own["r2"] < 0.02


@pytest.mark.parametrize("settings", [{}, {"holdout": 0.3}], ids=["folds", "holdout"])
def test_no_row_is_scored_with_weights_that_it_helped_to_choose(monkeypatch, settings):
    weighed = []
    real = BlendFitter.weigh
    monkeypatch.setattr(BlendFitter, "weigh", lambda *args: (weighed.append(set(args[2].values)), real(*args))[1])
    members = {"a": {"kind": "linear"}, "b": {"kind": "linear", "bends": 3}}
    training = train(*problem(curved, {"blend": {"kind": "blend", "members": members}}, **settings), jobs=1)
    *for_scores, for_publishing = weighed
    held_out = training.held_out.values
    scored = np.array_split(held_out, len(for_scores))
    assert all(rows.isdisjoint(own) for rows, own in zip(for_scores, scored, strict=True))
    assert for_publishing == set(held_out)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_stored_trees_predict_as_catboost_does(monkeypatch, classes):
    boosters = []
    real = trees._as_arrays
    monkeypatch.setattr(trees, "_as_arrays", lambda booster, sums: (boosters.append(booster), real(booster, sums))[1])
    recipe, dataset = problem(curved, {"s": TREES}, classes)
    dataset = replace(dataset, features=FEATURES[:2], rows=replace(dataset.rows, x=dataset.rows.x[:, :2]))
    model = fit(recipe, dataset, "s", np.arange(600)).model("s")
    new = np.random.default_rng(5).uniform(-3, 3, (2000, 2))
    ours = predict_outputs(model, new, "s")
    if classes:
        assert ours["probabilities"] == pytest.approx(boosters[0].predict(new, "Probability"), abs=1e-5)
    else:
        values = dataset.rows.values
        assert ours["value"] == pytest.approx(values.mean() + values.std() * boosters[0].predict(new), abs=1e-5)


def test_trees_that_disagree_with_catboost_are_not_published(monkeypatch):
    real = catboost.CatBoost.predict
    monkeypatch.setattr(catboost.CatBoost, "predict", lambda *args, **options: real(*args, **options) + 0.01)
    with pytest.raises(RecipeError, match="do not predict as CatBoost does"):
        fit(*problem(curved, {"s": TREES}), "s", np.arange(600))


def test_the_same_seed_gives_the_same_version_on_any_number_of_cores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    recipe, dataset = problem(curved, classes=3, rows=200)
    one, other = (artifact.to_files(train(recipe, dataset, jobs=jobs).model, "") for jobs in (1, 2))
    del one["manifest.json"], other["manifest.json"]
    assert one == other and not list(tmp_path.iterdir())
    alone, threaded = (
        fit_each(recipe, dataset, [recipe.strategies["trees"]], np.arange(200), "cpu", True, threads)[0].part.arrays
        for threads in (1, 4)
    )
    assert all(np.array_equal(alone[name], threaded[name]) for name in alone)


@pytest.mark.parametrize("classes", [0, 2, 7])
def test_twenty_rows_are_enough_even_if_no_feature_varies_in_a_fold(classes):
    recipe, dataset = problem(curved, classes=classes, rows=20)
    dataset.rows.x[1:] = dataset.rows.x[1]
    model = train(recipe, dataset, jobs=1).model
    assert all(np.isfinite(value) for scores in model.manifest.scores.values() for value in scores.values())


@pytest.mark.parametrize(("worse_by", "default"), [(1.001, "cheap"), (1.05, "dear")])
def test_of_two_that_are_level_the_cheaper_is_chosen(worse_by, default):
    actual = Outcomes(np.zeros(1000), None)
    errors = np.random.default_rng(0).normal(size=1000)
    outputs = {"dear": {"value": errors}, "cheap": {"value": worse_by * errors}}
    assert default_strategy(outputs, actual, {"dear": 100, "cheap": 1}) == default


@pytest.mark.cuda
def test_a_bent_network_trains_on_cuda_as_on_the_cpu():
    recipe, dataset = problem(curved, {"s": NETWORK})
    on_cpu, on_gpu = (fit(recipe, dataset, "s", np.arange(600), device).model("s") for device in ("cpu", "cuda"))
    assert np.abs(on_gpu.run(dataset.rows.x, "s")["value"] - on_cpu.run(dataset.rows.x, "s")["value"]).mean() < 0.1
