"""A server whose GPU is slow, or fails, on purpose."""

import shutil
import subprocess
import sys

import pytest

from tests.app import rigged
from tests.app.wire import PRICE, metric
from tests.processes import ROOT, serving
from tests.samples import FLOWER, HOUSE


@pytest.fixture
def calls(tmp_path):
    (tmp_path / "calls").touch()
    return tmp_path / "calls"


@pytest.mark.parametrize("min_rows", [0, 300])
def test_no_call_of_the_gpu_is_made_on_the_event_loop(store, calls, min_rows):
    with serving(store, rigged.command(RIG_GPU=calls), gpu_min_rows=min_rows) as server:
        calls.write_text("")
        server.http.post("/predict/house-price?explain=true", json=HOUSE).raise_for_status()  # 312 predictions.
        assert calls.read_text()
        for rows in (0, 1, 299, 300):
            server.http.post(PRICE, json=[FLOWER] * rows).raise_for_status()
        for path in ("/v2/models/iris-price", "/openapi.json", "/models/iris-price?version=2"):
            server.http.get(path).raise_for_status()
        assert (
            "from a rigged GPU on" in server.log and f"hybrid goes to the GPU from {min_rows or 1} rows" in server.log
        )
    assert "MainThread" not in calls.read_text()


def test_a_failing_gpu_leaves_the_work_to_the_cpu_and_is_logged_and_counted(store, server, calls):
    with serving(store, rigged.command(RIG_GPU=calls), gpu_min_rows=1) as failing:
        assert "rowcast_gpu_failures_total 0.0" in failing.http.get("/metrics").text
        calls.unlink()
        for path in (PRICE, f"{PRICE}?explain=true", f"{PRICE}?version=2"):
            assert failing.http.post(path, json=FLOWER).json() == server.http.post(path, json=FLOWER).json()
        assert metric(failing, "rowcast_gpu_failures_total") == 2  # The live version's, and the one that was loading.
        assert failing.log.count("The GPU failed, so the CPU answers instead: RuntimeError: CUDA out of memory.\n") == 2


def test_by_default_a_gpu_that_is_slower_gets_no_work(store, calls, tmp_path):
    shutil.copytree(store / "house-price", tmp_path / "store/house-price")
    with serving(tmp_path / "store", rigged.command(RIG_GPU=calls)) as server:
        calls.write_text("")
        server.http.post("/predict/house-price", json=[HOUSE] * 5000).raise_for_status()
        assert "house-price version 1: linear stays on the CPU" in server.log and not calls.read_text()


def test_the_command_and_the_gpu_image_keep_torch_from_compiling_kernels():
    script = """
from rowcast.app import cpu_tuning
cpu_tuning.tune()
from torch._native.common_utils import check_native_jit_disabled
assert check_native_jit_disabled()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert "TORCH_DISABLE_NATIVE_JIT=1" in (ROOT / "Dockerfile").read_text().split("AS gpu")[1].split("FROM")[0]
