"""What holds for every registered kind of predictor, on every kind of column, and for every model that is shipped."""

import pickle

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from rowcast.models.answer import flatten
from rowcast.models.device import CPU, torch_device
from rowcast.models.encoders.inputs import Inputs
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.errors import InvalidInputError
from rowcast.models.model import Model
from rowcast.models.predictors import KINDS
from rowcast.models.store import artifact
from rowcast.models.store.store import Store
from rowcast.training.networks.ensemble import Ensemble
from tests.models.kinds import TASKS, trained
from tests.samples import MODELS

REGISTERED = [(kind, task) for kind in KINDS for task in TASKS.get(kind, ["number", "class"])]
STORED = [(name, 1, strategy) for name, (_, strategies) in MODELS.items() for strategy in strategies]
STORED += [("house-price", 2, "linear")]
STORED += [(name, 2, strategy) for name in ("iris-species", "iris-price") for strategy in MODELS[name][1]]


@pytest.fixture(params=REGISTERED + STORED, ids=lambda case: "-".join(map(str, case)))
def case(request):
    if request.param in REGISTERED:
        model = trained(*request.param)
        return model, model.strategy(None)
    name, version, strategy = request.param
    return Store(request.getfixturevalue("store")).load(name, version), strategy


def valid_rows(model, count, seed=0):
    """Mostly within what training saw, with some beyond it and some blanks."""
    random = np.random.default_rng(seed)
    columns = []
    for feature in model.features:
        cells = random.uniform(feature.low, feature.high, count)
        if not feature.type.is_quantity or feature.choices:
            cells = cells.round()
        elif feature.maximum is None:
            cells[random.random(count) < 0.05] *= 5
        if feature.optional:
            cells[random.random(count) < 0.2] = np.nan
        columns.append(cells)
    return np.column_stack(columns)


def columns(model, x, strategy, explain=False):
    return {name: column.tolist() for name, column in flatten(model.predict(x, strategy, explain)).items()}


def assert_same(one, other):
    assert list(one) == list(other)
    for name, cells in other.items():
        assert one[name] == (cells if isinstance(cells[0], str) else pytest.approx(cells, rel=1e-9, abs=1e-9)), name


def test_saving_and_loading_change_nothing(case, tmp_path):
    model, strategy = case
    other = Store(tmp_path)
    again = other.load(model.name, other.publish(model, "report"))
    x = valid_rows(model, 20)
    assert columns(again, x, strategy, explain=True) == columns(model, x, strategy, explain=True)
    assert artifact.to_files(again, "report") == artifact.to_files(model, "report")


def test_another_process_can_be_sent_the_model(case):
    model, strategy = case
    x = valid_rows(model, 20)
    assert columns(pickle.loads(pickle.dumps(model)), x, strategy) == columns(model, x, strategy)


def test_the_rows_are_left_as_they_were(case):
    model, strategy = case
    x = np.asfortranarray(valid_rows(model, 20))
    before = x.copy()
    model.predict(x, strategy, explain=True)
    assert np.array_equal(x, before, equal_nan=True)


def test_order_and_batch_mates_change_nothing(case):
    model, strategy = case
    x = valid_rows(model, 64 * CPU.block_rows + 50)
    whole = columns(model, x, strategy)
    for rows in ([7], [len(x) - 1, 3, 3], np.random.default_rng(1).permutation(len(x))[:300]):
        assert_same(columns(model, x[rows], strategy), {k: [cells[r] for r in rows] for k, cells in whole.items()})


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_numpy_and_torch_agree(case, device):
    model, strategy = case
    on_torch = Model(model.name, model.version, model.manifest, model.parts, torch_device(device))
    x = valid_rows(model, 100)
    x.flags.writeable = False  # As a request's buffer is.
    assert_same(columns(on_torch, x, strategy), columns(model, x, strategy))
    assert_same(columns(on_torch, x[:3], strategy, explain=True), columns(model, x[:3], strategy, explain=True))
    assert columns(on_torch, x[:0], strategy) == columns(model, x[:0], strategy)


def test_explanations_add_up_and_repeat(case):
    model, strategy = case
    x = valid_rows(model, 60)
    answer = model.predict(x, strategy, explain=True)
    if model.target.kind == "category" and "rule" in answer:
        assert "explanation" not in answer
        return
    explained = answer["probabilities"].numbers.max(axis=1) if model.target.kind == "category" else None
    explanation = answer["explanation"]
    total = explanation.base + explanation.contributions.numbers.sum(axis=1)
    assert total == pytest.approx(answer[model.target_field] if explained is None else explained, abs=1e-8)
    alone = model.predict(x[41:42], strategy, explain=True)["explanation"]
    assert alone.contributions.numbers[0] == pytest.approx(explanation.contributions.numbers[41], abs=1e-9)


@pytest.mark.filterwarnings("error")
def test_extreme_rows_get_finite_answers_within_the_bounds(case):
    model, strategy = case
    random = np.random.default_rng(2)
    x = random.choice([1e15, -1e15, 1e-300, 0, 1], (300, len(model.features)))
    free = [feature.type.is_quantity for feature in model.features]
    x = np.where(model.checks.allowed(x) & free, x, model.typical)
    answer = flatten(model.predict(x, strategy)) | flatten(model.predict(x[:5], strategy, explain=True))
    assert all(np.isfinite(column).all() for column in answer.values() if isinstance(column, np.ndarray))
    answer, field = model.predict(x, strategy), model.target_field
    if model.target.kind == "number":
        low, high = answer.get(f"{field}_low", answer[field]), answer.get(f"{field}_high", answer[field])
        floor = -np.inf if model.manifest.is_imported else 0
        assert ((low >= floor) & (low <= answer[field]) & (answer[field] <= high)).all()
    if "probabilities" in answer:
        assert answer["probabilities"].numbers.sum(axis=1) == pytest.approx(1)


def test_a_bad_matrix_is_refused(case):
    model, strategy = case
    with pytest.raises(ValueError, match="Expected"):
        model.predict(np.ones((3, 1)), strategy)
    x = valid_rows(model, 3)
    x[2, 0] = np.inf
    with pytest.raises(InvalidInputError) as refusal:
        model.predict(x, strategy)
    assert [(problem.row, problem.column) for problem in refusal.value.problems] == [(2, model.names[0])]


@pytest.mark.parametrize("name", MODELS)
def test_a_network_file_is_the_state_dict_of_a_module_that_agrees(store, name):
    model = Store(store).load(name)
    state = load_file(store / name / "1" / f"nn.{model.parts['nn'].kind}.safetensors")
    layers = [state[key] for key in sorted(state) if key.startswith("weights.")]
    module = Ensemble([layers[0].shape[1], *(layer.shape[2] for layer in layers)], members=len(layers[0]))
    module.load_state_dict(state)
    x = valid_rows(model, 30)
    parts = model.parts["nn"].parts
    numbers = Inputs(parts.get("inputs"), model.features, CPU)(model.fill(x)).numbers
    scaled = Scaler(parts["encoder"], CPU)(numbers).T / parts["encoder"].arrays["scale"]
    y, outputs = module.double()(torch.tensor(scaled)).detach(), model.run(x, "nn")
    if "value" in outputs:
        assert outputs["value"] == pytest.approx(y[:, 0].numpy())
    else:
        assert outputs["probabilities"] == pytest.approx(y.softmax(1).numpy())
