import contextlib
import fcntl
import gc
import os
import shutil

import joblib
import pytest
from hypothesis import settings

import rowcast
from tests.processes import serving
from tests.samples import write_flats

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # An exporter may import ONNX Runtime before rowcast does.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # The tests fill the cores, and each further process would import torch.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Each of some hundred processes would compile rowcast again.
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads would spin on a core that another test needs.
gc.set_threshold(50_000)  # Each full collection goes through all of torch's and pandas' objects.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def flats(tmp_path_factory):
    return write_flats(tmp_path_factory.mktemp("data") / "flats.csv")


@pytest.fixture(scope="session")
def store(tmp_path_factory, flats):
    """Read-only. The built-ins live as version 1 with their baselines as version 2; `rent` and `grade` from `flats`."""
    from tests.brief_fits import brief_fits

    shared = tmp_path_factory.getbasetemp()
    if os.getenv("PYTEST_XDIST_WORKER"):
        shared = shared.parent
    root = shared / "store"
    trainings = {name: [{}, {"baseline": True}] for name in ("house-price", "iris-price", "iris-species")}
    trainings["rent"] = [{"data": flats, "target": "Rent", "drop": "Grade"}]
    trainings["grade"] = [{"data": flats, "target": "Grade", "drop": "Rent"}]
    # The processes that run the tests share the work: each first takes what is free, and then waits for the rest.
    for mode in (fcntl.LOCK_EX | fcntl.LOCK_NB, fcntl.LOCK_EX):
        for name, versions in trainings.items():
            with (shared / f"{name}.lock").open("w") as lock, contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, mode)
                for options in [] if (root / name).exists() else versions:
                    with brief_fits():  # The built-ins have recipes of their own, and are trained in full.
                        rowcast.train(name, store=root, **options)
    return root


@pytest.fixture
def own_store(store, tmp_path):
    """A copy that the test may change."""
    return shutil.copytree(store, tmp_path / "store")


@pytest.fixture(scope="session")
def server(store):
    with serving(store) as running:
        yield running


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """An empty folder to train in, quickly: a linear model and a small network, no other processes and no plots."""
    from rowcast.training import infer_recipe, report

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ROWCAST_STORE", raising=False)
    monkeypatch.setattr(report, "draft", lambda training: "<p>Report</p>")
    linear = infer_recipe.LinearFitter(kind="linear")
    small = infer_recipe.BentNetworkFitter(kind="bent-network", hidden=(4,), members=1, steps=5)
    monkeypatch.setattr(infer_recipe, "default_strategies", lambda: {"linear": linear, "nn": small})
    with joblib.parallel_config(backend="sequential"):
        yield tmp_path


@pytest.fixture
def tables(tmp_path):
    """The three files that the README's examples name."""
    for seed, name in enumerate(["flats.csv", "more-flats.csv", "checked-flats.csv"]):
        lines = write_flats(tmp_path / name, seed=seed).read_text("utf-8").splitlines()
        (tmp_path / name).write_text("\n".join(line.rpartition(",")[0] for line in lines), "utf-8")  # Less `Grade`.


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")
