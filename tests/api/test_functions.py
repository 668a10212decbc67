"""Training, evaluating and promoting from Python."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow.csv
import pytest

import rowcast
from tests.brief_fits import brief_fits
from tests.processes import rowcast as command
from tests.samples import BOSTON, FLAT, write_flats

READERS = {
    "pandas": pd.read_csv,
    "nullable pandas": lambda path: pd.read_csv(path).convert_dtypes().astype({"District": "category"}),
    "polars": lambda path: pl.read_csv(path, null_values="NA"),
    "pyarrow": pyarrow.csv.read_csv,
    "path": str,
}


@pytest.mark.parametrize("read", READERS)
def test_a_frame_is_the_same_recipe_and_data_as_its_file(own_store, flats, read):
    """The command trained `rent` from the file, so there is nothing left to train."""
    with brief_fits():
        model = rowcast.train("rent", READERS[read](flats), target="Rent", drop="Grade", store=own_store)
    assert model.version == 1


def test_from_a_frame_to_a_promoted_second_version(workplace, capsys):
    first, second = (pd.read_csv(write_flats(Path("flats.csv"), seed=seed)).drop(columns="Grade") for seed in (0, 1))
    steps = []
    model = rowcast.train("rent", first, target="Rent", progress=lambda *step: steps.append(step))
    assert (model.name, model.version, model.target, model.strategies) == ("rent", 1, "rent", ["linear", "nn"])
    assert model.features == ["area", "2nd_floor", "district", "age"]
    assert model.scores["linear"]["r2"] > 0.98 and "Left out 'Id': it is an identifier." in model.notes
    assert steps == [(done, 12) for done in range(13)]

    newer = rowcast.train("rent", second)
    assert (newer.version, rowcast.load("rent").version) == (2, 1)
    results = rowcast.evaluate("rent", second).results
    assert [(result.version, result.live) for result in results] == [(1, True), (1, True), (2, False), (2, False)]
    rowcast.promote("rent", 2)
    assert rowcast.predict("rent", FLAT) == newer.predict(FLAT) != model.predict(FLAT)
    assert rowcast.train("artifacts/rent/recipe-1.toml", first, promote=True).version == 1
    assert rowcast.load("rent").version == 1
    assert capsys.readouterr() == ("", "")


def test_columns_of_any_name_and_type_are_learnt_from_or_left_out(workplace, flats):
    frame = pd.read_csv(flats).rename(columns={"Rent": 0, "Age": 1, "Area": 2})
    frame = frame.assign(when=pd.date_range("2024-01-05", periods=120, tz="UTC"), tags=[[1]] * 120, nothing=None)
    model = rowcast.train("rent", frame, target=0, drop=["Grade"], category=[1])
    assert model.features == ["2", "2nd_floor", "district", "1", "when"]
    for note in (
        "'tags': it holds neither numbers nor text",
        "'nothing': it is empty",
    ):
        assert f"Left out {note}." in model.notes
    assert set(model.predict(frame)["out_of_range"]) == {""}


def test_threads_train_at_once(workplace, flats):
    def train(name):
        return rowcast.train(name, flats, target="Rent", drop="Grade").predict(FLAT)

    with ThreadPoolExecutor() as pool:
        one, other = pool.map(train, ["one", "other"])
    assert one == other


def test_an_evaluation_holds_the_scores_of_the_predictions(store):
    frame = pd.read_csv(BOSTON)
    evaluation = dataclasses.asdict(rowcast.evaluate("house-price", frame, version=2, store=store))
    errors = rowcast.predict("house-price", frame, version=2, store=store)["price"] - frame["MEDV"]
    (result,) = evaluation["results"]
    assert (evaluation["rows"], result["version"], result["strategy"]) == (506, 2, "linear")
    assert result["scores"]["mae"] == pytest.approx(errors.abs().mean())
    assert rowcast.evaluate("house-price", BOSTON, store=store) == rowcast.evaluate("house-price", frame, store=store)


def test_the_store_is_the_command_lines(store, monkeypatch):
    monkeypatch.setenv("ROWCAST_STORE", str(store))
    assert rowcast.load("house-price", 2).strategies == ["linear"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda **store: rowcast.promote("house-price", 2, **store), "promote house-price 2"),
        (lambda **store: rowcast.load("rnet", **store), "predict rnet missing.csv"),
        (lambda **store: rowcast.evaluate("rent", "missing.csv", **store), "evaluate rent missing.csv"),
        (lambda **store: rowcast.evaluate("rent", BOSTON, **store), f"evaluate rent {BOSTON}"),
    ],
)
def test_an_error_has_the_commands_message(store, call, words):
    with pytest.raises(rowcast.RowcastError) as refusal:
        call(store=store)
    assert f"rowcast: {refusal.value}\n" == command(*words.split(), "--store", store, ok=False).stderr


@pytest.mark.parametrize(
    ("change", "options", "said"),
    [
        (lambda frame: frame[:5], {}, "Too few rows"),
        (lambda frame: frame, {"task": "regresion"}, "no task 'regresion'"),
        (lambda frame: frame.assign(Area=["big", *frame["Area"][1:]]), {}, "the frame:\nrow 1, column 'area'"),
        (lambda frame: frame.rename(columns={"Id": "Area "}), {}, "same name.*'Area'"),
        (lambda frame: frame.to_dict(), {}, "not a dict"),
    ],
)
def test_a_refused_training_leaves_nothing(workplace, flats, change, options, said):
    with pytest.raises(rowcast.RowcastError, match=said):
        rowcast.train("rent", change(pd.read_csv(flats)), target="Rent", **options)
    assert not list(workplace.iterdir())
