import pytest

from tests.processes import in_this_process


@pytest.fixture
def run():
    return in_this_process
