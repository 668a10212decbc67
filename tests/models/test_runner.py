"""Which device gets a batch, and in what blocks, with devices whose time is made up."""

import math
import timeit

import numpy as np
import pytest

from rowcast.models import runner
from rowcast.models.device import Device
from rowcast.models.runner import Runner
from rowcast.models.store.store import Store

ROW = np.zeros((1, 3))


class Timed:
    """A predictor that notes each block, and the seconds that it would have taken."""

    cost = 1

    def __init__(self, clock, per_call, per_row, width=0):
        self.clock, self.per_call, self.per_row, self.width = clock, per_call, per_row, width
        self.blocks = []

    def predict(self, x):
        self.clock.append(self.per_call + self.per_row * len(x))
        self.blocks.append(len(x))
        return {"value": x[:, 0]}


@pytest.fixture
def clock(monkeypatch):
    spent = []

    def repeat(call, **_):
        spent.clear()
        call()
        return [sum(spent)]

    monkeypatch.setattr(timeit, "repeat", repeat)
    return spent


def gpu(min_rows=None, **options):
    return Device(np, np.asarray, np.asarray, 65_536, min_rows, **options)


@pytest.mark.parametrize(
    ("per_call", "per_row", "wins_from"),
    [(1e-3, 1e-8, 2048), (1e-4, 1e-8, 128), (0, 1e-8, 1), (1e-4, 2e-6, math.inf), (-1e-4, 2e-6, math.inf)],
)
def test_work_goes_where_it_was_measured_to_be_quicker(clock, per_call, per_row, wins_from):
    measured = Runner(Timed(clock, 0, 1e-6))
    measured.use_gpu(gpu(), Timed(clock, per_call, per_row), ROW)
    assert measured.gpu_min_rows == wins_from


def test_a_wide_model_gets_short_blocks(clock):
    wide, on_gpu = Runner(Timed(clock, 0, 0)), Timed(clock, 0, 0, width=3000)
    wide.use_gpu(gpu(min_rows=1), on_gpu, ROW)
    x = np.arange(65_536 * 3.0).reshape(-1, 3)
    assert np.array_equal(wide.run(x)["value"], x[:, 0])
    assert max(on_gpu.blocks) * 3000 * 8 <= 64 * 2**20


def test_a_networks_width_is_its_widest_layer_in_all_members(store):
    assert Store(store).load("rent").predictors["nn"].width == 2 * 32


def test_a_gpu_that_has_failed_is_tried_again_after_a_rest(clock, monkeypatch):
    failures, on_gpu, resting = [], Timed(clock, 0, 0), Runner(Timed(clock, 0, 0))
    resting.use_gpu(gpu(min_rows=1, on_failure=failures.append), on_gpu, ROW)
    monkeypatch.setattr(runner, "_REST_SECONDS", 0)
    with monkeypatch.context() as broken:
        broken.setattr(on_gpu, "predict", None)
        assert resting.run(ROW)["value"] == [0]
    resting.run(np.zeros((7, 3)))
    assert (len(failures), on_gpu.blocks) == (1, [1, 7])
