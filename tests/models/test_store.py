import itertools
import json
import multiprocessing
import os
import signal
import stat
import sys
import warnings
from dataclasses import replace

import numpy as np
import pytest

from rowcast.models.errors import DamagedVersionError, NotFoundError, RefusedError
from rowcast.models.model import Model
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
    # The test process has idle threads, which Python warns of. These jobs take no lock that one could hold.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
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


def killed_at_step(steps, work):
    """Whether the work was killed, just before its change to the file system of that number."""

    def work_until_killed():
        countdown = itertools.count(steps, -1)

        def hook(event, arguments):
            writes = event == "open" and arguments[2] & os.O_CREAT
            if (writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")) and not next(countdown):
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(hook)
        work()

    (status,) = in_processes(work_until_killed)
    assert status in (0, -signal.SIGKILL)
    return status != 0


@pytest.mark.parametrize(
    ("versions", "command"),
    [
        (0, lambda store, model: store.publish(model, "")),
        (1, lambda store, model: store.publish(model, "")),
        (2, lambda store, model: store.promote(model.name, 2)),
        (2, lambda store, model: store.remove(model.name, 2)),
        (3, lambda store, model: store.remove(model.name)),
    ],
    ids=["first version", "second version", "promote", "remove a version", "remove a model"],
)
def test_a_kill_at_any_step_leaves_a_model_that_can_be_served_or_none(store, tmp_path, versions, command):
    model = Store(store).load("house-price", 2)
    for steps in itertools.count():
        fresh = Store(tmp_path / str(steps))
        for _ in range(versions):
            fresh.publish(model, "")
        was_killed = killed_at_step(steps, lambda fresh=fresh: command(fresh, model))
        for name in fresh.names():
            assert all(fresh.load(name, version) for version in [None, *fresh.versions(name)])
        assert fresh.names() or not versions or fresh.is_withdrawn(model.name)

        newest = fresh.publish(model, "")
        assert newest > versions and fresh.load(model.name).version in fresh.versions(model.name)
        assert not (fresh.root / model.name / ".scratch").exists()
        if not was_killed:
            break
    assert steps >= 2
