"""Stores written by released versions. They must open and answer the same in every later one: never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest

import rowcast
from rowcast.models.columns.column import Column
from rowcast.models.store.store import Store
from rowcast.training.dataset import read_table, to_dataset
from rowcast.training.recipe import parse_recipe
from tests.processes import serving

RELEASED = Path(__file__).with_name("released")


def close(expected):
    if isinstance(expected, dict):
        return {key: close(value) for key, value in expected.items()}
    if isinstance(expected, list):
        return list(map(close, expected))
    return pytest.approx(expected, rel=1e-9, abs=1e-9) if isinstance(expected, float) else expected


STORES = ["format-1", "format-1-messy"]


@pytest.mark.parametrize("stored", STORES)
def test_a_released_store_gives_its_recorded_answers(stored):
    assert_recorded_answers(RELEASED / stored, stored)


@pytest.mark.parametrize("stored", STORES)
def test_a_released_version_opens_whole(stored, tmp_path):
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
