import asyncio
import gc
import random
import shutil
import time
import weakref

import pytest

from rowcast.app.engine.service import Service
from rowcast.app.engine.tally import Tally
from rowcast.app.http.dialects import NATIVE
from rowcast.app.http.query import Query
from rowcast.app.settings import Settings
from rowcast.models.store.store import Store
from tests.app.wire import PRICE, metric
from tests.processes import eventually, rowcast, serving
from tests.samples import FLAT, FLOWER


@pytest.fixture(scope="module")
def folder(store, tmp_path_factory):
    """The tests here share it, and each changes a model of its own."""
    return shutil.copytree(store, tmp_path_factory.mktemp("changing") / "store")


@pytest.fixture(scope="module")
def following(folder):
    with serving(folder) as server:
        yield server


def version(server, path, row=FLOWER):
    """The version that answers, or else the status."""
    answer = server.http.post(path, json=row)
    return answer.json().get("version", answer.status_code)


def test_promotion_and_rollback_need_no_restart(following, folder):
    for old, new in [(1, 2), (2, 1)]:
        assert [version(following, PRICE) for _ in range(2)] == [old, old]
        rowcast("promote", "iris-price", new, "--force", "--store", folder)
        eventually(lambda new=new: version(following, PRICE) == new)
        assert version(following, f"{PRICE}?version={old}") == old
        assert following.http.get("/models/iris-price").json()["version"] == new
        assert metric(following, "rowcast_live_version", model="iris-price") == new


def test_a_new_model_is_served_and_documented_until_it_is_removed(following, folder):
    def documented():
        return "/predict/lease" in following.http.get("/openapi.json").json()["paths"]

    assert (version(following, "/predict/lease", FLAT), documented()) == (404, False)
    model = Store(folder).load("rent")
    model.name = "lease"
    for _ in range(3):
        Store(folder).publish(model, "")
    eventually(lambda: version(following, "/predict/lease", FLAT) == 1)
    assert documented()
    assert [version(following, f"/predict/lease?version={number}", FLAT) for number in (2, 3)] == [2, 3]

    Store(folder).remove("lease", 2)
    eventually(lambda: version(following, "/predict/lease?version=2", FLAT) == 404)
    Store(folder).remove("lease")
    eventually(lambda: version(following, "/predict/lease", FLAT) == 404)
    assert (version(following, "/predict/lease?version=3", FLAT), documented()) == (404, False)


def test_a_damaged_candidate_is_logged_once_and_served_only_when_mended(following, folder):
    weights, path = next((folder / "iris-species/2").glob("*.safetensors")), "/predict/iris-species"
    intact = weights.read_bytes()
    weights.write_bytes(intact[:-1])
    (folder / "iris-species/live").write_text("2\n")
    eventually(lambda: str(weights) in following.log)
    assert version(following, path) == 1
    pinned = following.http.post(f"{path}?version=2", json=FLOWER)
    assert pinned.status_code == 500 and "damaged" in pinned.text and str(folder) not in pinned.text

    weights.write_bytes(intact)
    eventually(lambda: version(following, path) == 2)
    assert following.log.count(f"left as it was: {weights}") == 1


def test_loaded_versions_keep_serving_if_the_store_vanishes(following, folder):
    pinned = "/predict/iris-price?version=2"
    assert version(following, pinned) == 2
    away = folder.rename(folder.with_name("away"))
    try:
        eventually(lambda: "grade has vanished" in following.log)
        assert (version(following, "/predict/grade", FLAT), version(following, pinned)) == (1, 2)
        assert {following.http.get(path).status_code for path in ("/ready", "/models", "/openapi.json")} == {200}
    finally:
        away.rename(folder)


@pytest.mark.parametrize("seed", range(2))
def test_a_model_keeps_serving_while_its_folder_is_deleted_and_copied_back(own_store, tmp_path, seed):
    home = own_store / "iris-species"
    backup = shutil.copytree(home, tmp_path / "backup")
    files = [path.relative_to(backup) for path in sorted(backup.rglob("*")) if path.is_file()]
    random.Random(seed).shuffle(files)
    files.sort(key=lambda file: (file.name != "manifest.json") != bool(seed))  # The manifests come first, or last.
    paths = ["/predict/iris-species", "/predict/iris-species?version=2"]
    with serving(own_store) as server:
        assert [version(server, path) for path in paths] == [1, 2]
        assert metric(server, "rowcast_store_fault") == 0
        shutil.rmtree(home)
        eventually(lambda: metric(server, "rowcast_store_fault", model="iris-species") == 1)
        assert "iris-species has vanished from the store (version 1 keeps serving)" in server.log
        for file in files:
            (home / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(backup / file, home / file)
            time.sleep(0.6 if file.name == "manifest.json" else 0.1)  # Long enough for the server to look.
            assert [version(server, path) for path in paths] == [1, 2]
        eventually(lambda: metric(server, "rowcast_store_fault") == 0)


def test_a_model_whose_folder_is_gone_can_still_be_removed(own_store):
    with serving(own_store) as server:
        shutil.rmtree(own_store / "grade")
        eventually(lambda: "grade has vanished" in server.log)
        assert "will stop serving" in rowcast("remove", "grade", "--yes", "--store", own_store).stderr
        eventually(lambda: version(server, "/predict/grade", FLAT) == 404)
        assert "grade was removed" in server.log and "'grade' in the store" not in server.log


def test_what_is_no_model_is_skipped_with_a_log_line(own_store):
    for stray in ("backups/2026", "Old copies/1", "notes"):
        (own_store / stray).mkdir(parents=True)
    (own_store / "grade/live").unlink()
    with serving(own_store) as server:
        assert (version(server, PRICE), version(server, "/predict/grade", FLAT)) == (1, 404)
        eventually(lambda: "rowcast promote grade VERSION`. (it is not served)" in server.log)
        assert all(server.log.count(f"'{name}' in the store is no model") == 1 for name in ("backups", "notes"))
    assert "no model 'backups'" in rowcast("remove", "backups", "--yes", "--store", own_store, ok=False).stderr
    assert (own_store / "backups/2026").exists()


def test_only_so_many_pinned_versions_stay_in_memory(store):
    async def main():
        service, loaded = Service(settings, Tally()), []
        for name in ("house-price", "iris-price", "iris-species"):
            plans = await asyncio.gather(*(service.plan(name, name, 2, build) for _ in range(4)))
            assert len({plan.model for plan in plans}) == 1
            loaded.append(weakref.ref(plans[0].model))
        del plans
        gc.collect()
        return [reference() is not None for reference in loaded]

    def build(model):
        return NATIVE.plan(model, Query(), {}, settings, Tally())

    settings = Settings(store=store, max_pinned_versions=2)
    assert asyncio.run(main()) == [False, True, True]
