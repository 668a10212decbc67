from dataclasses import replace

import numpy as np
import pytest

from rowcast.models.columns.column import Column, Target
from rowcast.models.errors import RecipeError
from rowcast.models.store import artifact
from rowcast.models.tables.labelled import Labelled
from rowcast.training import splits as splitting
from rowcast.training.dataset import Dataset
from rowcast.training.fitters.linear import LinearFitter
from rowcast.training.fitting import fit
from rowcast.training.intervals import fit_widths
from rowcast.training.recipe import parse_recipe
from rowcast.training.train import train

LINEAR = {"kind": "linear"}
NETWORK = {"kind": "network", "hidden": [8], "steps": 60, "teachers": []}
RULES = {"kind": "rules", "rules": [{"when": "a > 1", "then": "high"}]}
FORMULA = {"kind": "formula", "terms": {"a": 1}, "classifier": RULES}
FEATURES = (
    Column(name="a"),
    Column(name="b", optional=True),
    Column(name="c", kind="category", categories=("x", "y", "z")),
)
LEVEL = Column(name="level", kind="category", categories=("high", "low", "rare"))


def problem(strategies, classify=False, rows=60, seed=0, **settings):
    """y = 3a + b + noise, and its sign as a class. One class has a single row, and b has blanks."""
    random = np.random.default_rng(seed)
    x = np.column_stack([random.normal(size=(rows, 2)), random.integers(3, size=rows)])
    values = 3 * x[:, 0] + x[:, 1] + random.normal(size=rows)
    classes = (values < 0).astype(np.int64)
    classes[0], x[5::11, 1] = 2, np.nan
    target = Target(**LEVEL.model_dump()) if classify else Target(name="y", label=LEVEL)
    document = {"name": "test", "target": target, "features": FEATURES, "strategies": strategies}
    dataset = Dataset(FEATURES, target, Labelled(x, None if classify else values, classes))
    return parse_recipe(document | settings, "test"), dataset


def learnt(model):
    files = artifact.to_files(model, "")
    return files | {"manifest.json": (model.features, model.manifest.background)}


@pytest.mark.parametrize(
    ("fitter", "classify"),
    [(LINEAR, False), (LINEAR, True), (RULES, True), (FORMULA, False), (NETWORK, False)]
    + [(NETWORK | {"teachers": [teacher]}, True) for teacher in ("lda", "trees", "gaussian-process")],
)
def test_a_fit_repeats_exactly_whatever_the_other_rows_hold(fitter, classify):
    recipe, dataset = problem({"s": fitter}, classify)
    kept, scored = splitting.Splitter().folds(dataset.rows)[0]
    x, classes = dataset.rows.x.copy(), dataset.rows.classes.copy()
    x[scored], classes[scored] = [1e6, -1e6, 0], 2
    values = None if classify else np.where(np.isin(np.arange(60), scored), 1e6, dataset.rows.values)
    poisoned = replace(dataset, rows=Labelled(x, values, classes))
    assert learnt(fit(recipe, poisoned, "s", kept).model("s")) == learnt(fit(recipe, dataset, "s", kept).model("s"))


def test_each_row_is_scored_once_by_a_fit_that_never_saw_it(monkeypatch):
    recipe, dataset = problem({"s": LINEAR})
    seen, real = [], LinearFitter.fit
    monkeypatch.setattr(LinearFitter, "fit", lambda self, task: (seen.append(set(task.values)), real(self, task))[1])
    training = train(recipe, dataset, jobs=1)
    assert sorted(training.held_out.values) == sorted(dataset.rows.values)
    for values, (kept, scored) in zip(seen[1:], training.splits, strict=True):
        assert values.isdisjoint(dataset.rows.values[scored])
        alone = fit(recipe, dataset, "s", kept).model("s").predict(dataset.rows.x[scored], "s")["y"]
        assert set(alone) <= set(training.outputs["s"]["value"])
    assert len(seen[0]) == 60


def test_copies_of_a_row_share_a_fold_and_classes_are_shared_out():
    rows = problem({"s": LINEAR}, rows=200)[1].rows[np.tile(np.arange(200), 2)]
    for kept, scored in splitting.Splitter().folds(rows):
        assert set(kept % 200).isdisjoint(scored % 200)
        assert abs((rows.classes[scored] == 0).sum() - (rows.classes == 0).sum() / 5) <= 2


def test_the_better_strategy_is_the_default_unless_the_recipe_chooses():
    strategies = {"poor": NETWORK | {"steps": 1}, "good": LINEAR}
    for settings, default in [({}, "good"), ({"default_strategy": "poor"}, "poor")]:
        assert train(*problem(strategies, **settings), jobs=1).model.manifest.default_strategy == default


def test_the_seed_matters():
    one, other = (fit(*problem({"s": NETWORK}), "s", np.arange(60)) for _ in range(2))
    recipe, dataset = problem({"s": NETWORK})
    reseeded = fit(recipe.model_copy(update={"seed": 1}), dataset, "s", np.arange(60))
    assert one.losses == other.losses != reseeded.losses


def test_intervals_cover_nine_in_ten_new_rows():
    model = train(*problem({"s": LINEAR}, rows=2000), jobs=1).model
    new = problem({"s": LINEAR}, rows=20_000, seed=1)[1].rows
    answer = model.predict(new.x, "s")
    assert np.mean((answer["y_low"] <= new.values) & (new.values <= answer["y_high"])) == pytest.approx(0.9, abs=0.02)


def test_intervals_are_honest_at_both_ends_when_noise_grows():
    random = np.random.default_rng(0)
    predicted = random.uniform(1, 10, 40_000)
    actual = predicted * (1 + 0.2 * random.normal(size=len(predicted)))
    interval = fit_widths(predicted[:5000], actual[:5000])
    covered = np.abs(actual - predicted) <= np.interp(predicted, interval.knots, interval.half_widths)
    assert [covered[predicted < 3].mean(), covered[predicted > 8].mean()] == pytest.approx([0.9, 0.9], abs=0.03)


def test_descent_reaches_the_exact_optimum():
    recipe, dataset = problem({"descent": LINEAR | {"descent": {"rate": 0.2, "tolerance": 1e-15}}})
    x = dataset.rows.x
    columns = [
        cells[:, None] == np.unique(cells) if f.categories else cells
        for f, cells in zip(dataset.features, x.T, strict=True)
    ]
    design = np.nan_to_num(np.column_stack([np.ones(60), np.isnan(x[:, 1]), *columns]))
    exact = design @ np.linalg.lstsq(design, dataset.rows.values)[0]
    assert fit(recipe, dataset, "descent", np.arange(60)).model("descent").predict(x, "descent")["y"] == pytest.approx(
        exact, abs=1e-4
    )


@pytest.mark.parametrize(
    ("fitter", "classify", "message"),
    [
        (LINEAR | {"descent": {"rate": 3}}, False, "diverged"),
        (LINEAR | {"descent": {"rate": 1e-4, "max_steps": 9}}, False, "not converged"),
        (LINEAR | {"descent": {"rate": 0.1}}, True, "numeric target"),
        (LINEAR | {"unscaled": ["nope"]}, False, "nope"),
        (NETWORK | {"optimizer": "sgd", "rate": 50}, False, "diverged"),
        (NETWORK | {"teachers": ["lda"]}, False, "for classes"),
        (RULES, False, "predicts classes"),
        (RULES | {"centroids": {"high": [1]}}, True, "needs 2 numbers"),
        (FORMULA, True, "numeric target"),
        (FORMULA | {"terms": {"c": 1}}, False, "may name: a, b"),
    ],
)
def test_a_recipe_that_cannot_work_says_why(fitter, classify, message):
    with pytest.raises(RecipeError, match=message):
        fit(*problem({"s": fitter}, classify), "s", np.arange(60))


@pytest.mark.cuda
def test_training_on_cuda_follows_the_cpu():
    recipe, dataset = problem({"s": NETWORK})
    on_cpu, on_gpu = (fit(recipe, dataset, "s", np.arange(60), device).model("s") for device in ("cpu", "cuda"))
    assert on_gpu.predict(dataset.rows.x, "s")["y"] == pytest.approx(on_cpu.predict(dataset.rows.x, "s")["y"], abs=0.05)
