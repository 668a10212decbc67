"""What released versions wrote and showed. It must open and answer the same in every later one: never regenerate it."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import rowcast
from rowcast.models.columns.column import Column
from rowcast.models.store.store import Store
from rowcast.training.dataset import read_table, to_dataset
from rowcast.training.recipe import parse_recipe
from tests.manual import blocks, quickly, shell
from tests.processes import ROOT, in_this_process, serving
from tests.samples import IRIS

RELEASED = Path(__file__).with_name("released")


def close(expected):
    if isinstance(expected, dict):
        return {key: close(value) for key, value in expected.items()}
    if isinstance(expected, list):
        return list(map(close, expected))
    return pytest.approx(expected, rel=1e-9, abs=1e-9) if isinstance(expected, float) else expected


FORMAT_1 = ["format-1", "format-1-messy"]


@pytest.mark.parametrize("stored", [*FORMAT_1, "format-2"])
def test_a_released_store_gives_its_recorded_answers(stored):
    assert_recorded_answers(RELEASED / stored, stored)


@pytest.mark.parametrize("stored", FORMAT_1)
def test_a_version_in_format_1_opens_whole(stored, tmp_path):
    """Published again in today's format, it has lost none of its arrays and none of its manifest."""
    old, new = Store(RELEASED / stored), Store(tmp_path)
    for name in old.names():
        new.publish(old.load(name), old.report(name, 1).decode())
        assert tensors(new.folder(name)) == tensors(old.folder(name))
        before, after = (json.loads((store.folder(name) / "manifest.json").read_bytes()) for store in (old, new))
        del before["format_version"], before["files"], before["checksum"]
        assert as_far_as(before, after) == before
        assert after["notes"] == before["recipe"]["data"]["notes"]
        assert parse_recipe(old.manifest(name).recipe, name).name == name  # Retraining starts from it.
    assert_recorded_answers(tmp_path, stored)


@pytest.mark.parametrize("how", ["messy", RELEASED / "format-1-messy/messy/recipe-1.toml"], ids=["name", "file"])
def test_a_released_recipe_retrains_with_the_same_features_and_classes(how, workplace):
    store = shutil.copytree(RELEASED / "format-1-messy", workplace / "store")
    assert rowcast.train(how, RELEASED / "messy.csv", store=store).version == 1  # It is the same recipe and data.
    recipe = parse_recipe(Store(store).manifest("messy").recipe, "messy")
    found = to_dataset(recipe, read_table(recipe, RELEASED / "messy.csv"))
    old = Store(store).manifest("messy")
    assert found.target == old.target and found.target.classes == ("1", "No", "Y", "Yes")
    assert [column.model_dump() for column in found.features] == [
        feature.model_dump(include=set(Column.model_fields)) for feature in old.features
    ]


def test_a_version_in_format_2_opens_whole(tmp_path):
    old, new = Store(RELEASED / "format-2"), Store(tmp_path)
    assert old.names() == ["cost", "fraud", "iris-price", "price"]
    for name in old.names():
        for version in old.versions(name):
            learnt = old.learnt_records(name, version)
            report = old.report(name, version).decode()
            new.publish(old.load(name, version), report, learnt_records=learnt)
            before, after = (store.folder(name, version) for store in (old, new))
            assert tensors(after) == tensors(before)
            stored, again = (json.loads((folder / "manifest.json").read_bytes()) for folder in (before, after))
            del stored["format_version"], stored["checksum"]
            assert as_far_as(stored, again) == stored


@pytest.mark.parametrize(("name", "table"), [("price", "sales.csv"), ("fraud", "payments.csv")])
def test_a_recipe_in_format_2_reads_its_table_as_it_did(name, table, tmp_path):
    """Training finds that the version has this very recipe and data already."""
    released = shutil.copytree(RELEASED, tmp_path / "released")
    store = released / "format-2"
    assert rowcast.train(name, released / table, store=store).version == 1
    assert rowcast.train(store / name / "recipe-1.toml", store=store).version == 1


@pytest.mark.parametrize("name", ["price", "fraud"])
def test_a_released_record_gives_its_rows(name):
    written = in_this_process("records", name, RELEASED / "record-1").stdout
    assert pl.read_csv(written.encode()).equals(pl.read_csv(RELEASED / f"record-1-{name}.csv"))


def test_a_released_record_still_serves_a_released_version():
    store = RELEASED / "format-2"
    record = RELEASED / "record-1"
    assert rowcast.drift("price", record, store=store).rows == 4  # The fifth came from the page.
    found = rowcast.evaluate("fraud", record, outcomes=RELEASED / "outcomes.csv", on="Id", store=store)
    assert found.rows == 30 and "Left out 30 rows that version 2 has learnt from." in found.notes


def test_the_examples_of_the_first_release_still_work(server, tables, workplace):
    page = RELEASED / "examples-0.1.0.md"
    command, shown = blocks(page, "console")[0].removeprefix("$ ").split("\n", 1)
    answer = json.loads(shell(command, ROOT, server), parse_float=lambda x: round(float(x), 3))
    assert as_far_as(json.loads(shown), answer) == json.loads(shown)

    first, later, table, tensor = blocks(page, "sh")
    assert shell(table, ROOT, server).splitlines()[1].startswith("1,Iris-setosa,")
    assert json.loads(shell(tensor, ROOT, server))["outputs"][0]["data"] == ["Iris-setosa"]
    train, _, call = first.splitlines()
    for command in (train, *later.splitlines()):
        quickly(command)
    assert pl.read_csv("scored.csv").columns[:2] == ["Id", "rent"]
    with serving(workplace / "artifacts") as own:
        answer = json.loads(shell(call, workplace, own))
    assert (answer["version"], answer["prediction"]["rent"]) == (2, pytest.approx(930, abs=40))

    Path("recipe.toml").write_text(blocks(page, "toml")[0])
    shutil.copy(IRIS, workplace)
    assert rowcast.train("recipe.toml").strategies == ["rule", "linear"]


def as_far_as(model, value):
    """The value without the keys that the model lacks."""
    if isinstance(model, dict):
        return {key: as_far_as(model[key], value[key]) for key in model}
    if isinstance(model, list):
        return [as_far_as(*pair) for pair in zip(model, value, strict=True)]
    return value


def tensors(folder):
    return sorted(path.read_bytes() for path in folder.glob("*.safetensors"))


def assert_recorded_answers(root, stored):
    with serving(root) as server:
        for call in json.loads((RELEASED / f"{stored}.json").read_text("utf-8")):
            response = server.http.post(call["path"], json=call["rows"])
            assert response.status_code == call.get("status", 200)
            assert "answer" not in call or response.json() == close(call["answer"])
