"""Stores written by released versions. They must open and answer the same in every later one: never regenerate them."""

import json
from pathlib import Path

import pytest

from rowcast.models.manifest import FORMAT_VERSION
from rowcast.models.store import artifact
from rowcast.models.store.store import Store
from rowcast.training.recipe import parse_recipe
from tests.processes import serving

RELEASED = Path(__file__).with_name("released")


def close(expected):
    if isinstance(expected, dict):
        return {key: close(value) for key, value in expected.items()}
    if isinstance(expected, list):
        return list(map(close, expected))
    return pytest.approx(expected, rel=1e-9, abs=1e-9) if isinstance(expected, float) else expected


@pytest.mark.parametrize("number", range(1, FORMAT_VERSION + 1))
def test_a_released_store_gives_its_recorded_answers(number):
    store = Store(RELEASED / f"format-{number}")
    calls = json.loads((RELEASED / f"format-{number}.json").read_text("utf-8"))
    with serving(store.root) as server:
        for call in calls:
            assert server.http.post(call["path"], json=call["rows"]).json() == close(call["answer"])
    for name in store.names():
        files = artifact.read_manifest(store.folder(name))[1]
        for strategy, parts in store.load(name).parts.items():  # Each has all its files, in their order.
            assert [f"{strategy}.{part}" for part in parts] == [f for f in files if f.startswith(f"{strategy}.")]
    for name in store.names():  # Retraining starts from the stored recipe.
        assert parse_recipe(store.manifest(name).recipe, name).name == name
