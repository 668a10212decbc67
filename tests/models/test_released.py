"""Stores written by released versions. They must open and answer the same in every later one: never regenerate them."""

import json
from pathlib import Path

import pytest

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


FORMATS = [1]


@pytest.mark.parametrize("number", FORMATS)
def test_a_released_store_gives_its_recorded_answers(number):
    assert_recorded_answers(RELEASED / f"format-{number}", number)


@pytest.mark.parametrize("number", FORMATS)
def test_a_released_version_opens_whole(number, tmp_path):
    """Published again in today's format, it has lost none of its arrays and none of its manifest."""
    old, new = Store(RELEASED / f"format-{number}"), Store(tmp_path)
    for name in old.names():
        new.publish(old.load(name), old.report(name, 1).decode())
        assert tensors(new.folder(name)) == tensors(old.folder(name))
        before, after = (json.loads((store.folder(name) / "manifest.json").read_bytes()) for store in (old, new))
        kept = before.keys() - {"format_version", "files", "checksum"}
        for feature in after["features"]:
            assert feature.pop("counts") == []
        assert {key: after[key] for key in kept} == {key: before[key] for key in kept}
        assert after["notes"] == before["recipe"]["data"]["notes"]
        assert parse_recipe(old.manifest(name).recipe, name).name == name  # Retraining starts from it.
    assert_recorded_answers(tmp_path, number)


def tensors(folder):
    return sorted(path.read_bytes() for path in folder.glob("*.safetensors"))


def assert_recorded_answers(root, number):
    with serving(root) as server:
        for call in json.loads((RELEASED / f"format-{number}.json").read_text("utf-8")):
            assert server.http.post(call["path"], json=call["rows"]).json() == close(call["answer"])
