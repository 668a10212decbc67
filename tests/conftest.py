import shutil

import pytest
from hypothesis import settings

from tests.processes import rowcast, serving
from tests.samples import write_flats

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def flats(tmp_path_factory):
    return write_flats(tmp_path_factory.mktemp("data") / "flats.csv")


@pytest.fixture(scope="session")
def store(tmp_path_factory, flats):
    """Read-only. The built-ins live as version 1 with their baselines as version 2; `rent` and `grade` from `flats`."""
    root = tmp_path_factory.mktemp("trained") / "store"
    rowcast("train", "--store", root)
    rowcast("train", "--baseline", "--store", root)
    rowcast("train", "rent", "--data", flats, "--target", "Rent", "--drop", "Grade", "--store", root)
    rowcast("train", "grade", "--data", flats, "--target", "Grade", "--drop", "Rent", "--store", root)
    return root


@pytest.fixture
def own_store(store, tmp_path):
    """A copy that the test may change."""
    return shutil.copytree(store, tmp_path / "store")


@pytest.fixture(scope="session")
def server(store):
    with serving(store) as running:
        yield running


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")
