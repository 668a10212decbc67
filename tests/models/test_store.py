import json
import multiprocessing
import os
import signal
import stat
from dataclasses import replace

import numpy as np
import pytest

from rowcast.models.errors import DamagedVersionError, NotFoundError, RefusedError
from rowcast.models.model import Model
from rowcast.models.store import artifact
from rowcast.models.store import store as store_module
from rowcast.models.store.compatibility import breaking_changes
from rowcast.models.store.store import Store

NAME = "iris-price"


@pytest.fixture
def model(store):
    return Store(store).load(NAME)


@pytest.fixture
def fresh(tmp_path):
    return Store(tmp_path / "fresh")


def test_only_the_first_version_goes_live_by_itself(fresh, model):
    assert [fresh.publish(model, "") for _ in range(3)] == [1, 2, 3]
    assert fresh.live(NAME) == 1
    fresh.promote(NAME, 3)
    assert fresh.load(NAME).version == 3


@pytest.mark.parametrize(("chosen", "live"), [(False, 2), (True, 1)])
def test_a_baseline_gives_way_once_unless_it_was_chosen(fresh, model, chosen, live):
    fresh.publish(model, "", baseline=True)
    if chosen:
        fresh.promote(NAME, 1)
    fresh.publish(model, "")
    fresh.publish(model, "")
    assert fresh.live(NAME) == live


def test_numbers_are_never_reused(fresh, model):
    fresh.publish(model, "")
    fresh.remove(NAME, fresh.publish(model, ""))
    assert fresh.publish(model, "") == 3
    with pytest.raises(RefusedError, match="is live"):
        fresh.remove(NAME, 1)
    fresh.remove(NAME)
    assert fresh.names() == []
    assert fresh.publish(model, "") == fresh.live(NAME) == 4


def flip_a_digit(path):
    content = bytearray(path.read_bytes())
    content[max(content.rfind(b"3", 0, len(content) // 2), 0)] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("harm", [flip_a_digit, os.unlink, lambda path: os.truncate(path, 9)])
def test_harm_to_any_file_is_refused_by_name(fresh, model, harm):
    fresh.publish(model, "a report of 3 lines")
    for path in sorted(fresh.folder(NAME).iterdir()):
        content = path.read_bytes()
        harm(path)
        for action in (fresh.load, fresh.promote):
            with pytest.raises(DamagedVersionError, match=str(path)):
                action(NAME, 1)
        path.write_bytes(content)


def test_a_newer_format_asks_for_an_upgrade(fresh, model):
    fresh.publish(model, "")
    path = fresh.folder(NAME) / "manifest.json"
    path.write_text(json.dumps({"format_version": 3}))
    with pytest.raises(DamagedVersionError, match=f"{path} has the newer format 3.*Upgrade"):
        fresh.load(NAME)


@pytest.mark.parametrize("name", ["nope", "..", "../store/iris-price", ""])
def test_an_unknown_model_lists_the_known(store, name):
    with pytest.raises(NotFoundError, match="house-price, iris-price"):
        Store(store).load(name, 1)


def with_linear_weights(store, change):
    house = Store(store).load("grade")
    linear = house.parts["linear"]
    arrays = linear.arrays | {"weights": change(linear.arrays["weights"])}
    return Model("grade", 0, house.manifest, house.parts | {"linear": replace(linear, arrays=arrays)})


def test_a_transposed_array_is_stored_unscrambled(store, fresh):
    model = with_linear_weights(store, np.asfortranarray)
    fresh.publish(model, "")
    stored, given = (m.parts["linear"].arrays["weights"] for m in (fresh.load("grade"), model))
    assert stored.tolist() == given.tolist()


def test_weights_that_are_not_finite_are_never_published(store, fresh):
    with pytest.raises(DamagedVersionError, match="finite"):
        fresh.publish(with_linear_weights(store, lambda weights: weights * np.nan), "")
    assert fresh.names() == []


def test_files_follow_the_umask(fresh, model):
    before = os.umask(0o022)
    try:
        fresh.publish(model, "")
    finally:
        os.umask(before)
    assert {(p.is_dir(), stat.S_IMODE(p.stat().st_mode)) for p in fresh.root.rglob("*")} == {(1, 0o755), (0, 0o644)}


def test_a_version_holds_no_absolute_path_and_no_pickle(store, flats):
    for folder in store.glob("*/[0-9]*"):
        for path in folder.iterdir():
            assert path.suffix in (".json", ".safetensors", ".html")
            assert not any(str(root).encode() in path.read_bytes() for root in (flats.parent, "/training/"))


def in_processes(*jobs):
    processes = [multiprocessing.get_context("fork").Process(target=job) for job in jobs]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def test_publishers_at_once_lose_no_version(fresh, model):
    assert in_processes(*[lambda n=n: fresh.publish(model, f"report {n}") for n in range(6)]) == [0] * 6
    assert sorted(fresh.report(NAME, version) for version in fresh.versions(NAME)) == [
        b"report %d" % n for n in range(6)
    ]


def test_a_publisher_killed_at_any_write_leaves_no_half_version(fresh, model):
    fresh.publish(model, "")

    def publish_until(writes):
        countdown = iter(range(writes, -1, -1))
        store_module._sync = lambda path: next(countdown) or os.kill(os.getpid(), signal.SIGKILL)
        fresh.publish(model, "")

    for writes in range(len(artifact.to_files(model, "")) + 2):
        assert in_processes(lambda writes=writes: publish_until(writes)) == [-signal.SIGKILL]
        assert all(fresh.load(NAME, version) for version in fresh.versions(NAME))
    assert fresh.publish(model, "") == 3  # The last one was killed only once it had published.
    assert sorted(path.name for path in (fresh.root / NAME).iterdir()) == ["1", "2", "3", "live"]


def test_what_breaks_callers(store):
    default, baseline = (Store(store).manifest("house-price", version) for version in (1, 2))
    assert breaking_changes(baseline, default) == []
    assert breaking_changes(default, baseline) == ["it requires the new feature b", "it lacks the strategy nn"]

    def changed(**first_feature):
        features = (default.features[0].model_copy(update=first_feature), *default.features[1:])
        return default.model_copy(update={"features": features})

    assert breaking_changes(default, changed(optional=True, minimum=None, high=1)) == []
    assert breaking_changes(changed(optional=True), default) == ["crim can no longer be blank"]
    assert breaking_changes(default, changed(maximum=5)) == ["crim must now be a number of at least 0 and at most 5"]
    assert breaking_changes(default, changed(kind="category")) == ["crim is a category, not a number"]
    assert "order" in breaking_changes(default, default.model_copy(update={"features": default.features[::-1]}))[0]
