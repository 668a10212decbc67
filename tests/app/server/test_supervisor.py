import contextlib
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from rowcast.app.cpu_tuning import available_cpus
from rowcast.models.store.store import Store
from tests.app import rigged
from tests.app.wire import Wire, ask, flowers, metric, post
from tests.processes import ROWCAST, environment, eventually, serving


def workers(process):
    found = []
    for child in psutil.Process(process.pid).children():
        with contextlib.suppress(psutil.NoSuchProcess):
            found += [child] * ("--multiprocessing-fork" in child.cmdline())
    return found


def have_ended(processes):
    def alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE
        return False

    return not any(map(alive, processes))


@contextlib.contextmanager
def only(worker, server):
    """Suspends the other workers, so that this one takes every new connection."""
    others = [other for other in workers(server.process) if other != worker]
    for other in others:
        other.suspend()
        eventually(lambda other=other: other.status() == psutil.STATUS_STOPPED)
    try:
        yield
    finally:
        for other in others:
            other.resume()


def test_workers_share_metrics_follow_the_store_and_are_replaced(own_store):
    with serving(own_store, workers=2) as server:
        server.http.headers["connection"] = "close"
        server.http.get("/health")
        first, second = workers(server.process)
        assert first.environ()["OPENBLAS_NUM_THREADS"] == os.environ.get(
            "OPENBLAS_NUM_THREADS", str(max(1, available_cpus() // 2))
        )
        for worker, requests in ((first, 3), (second, 4)):
            with only(worker, server):
                assert {ask(server, post(flowers(2, sepal_width=99))).status for _ in range(requests)} == {200}

        Store(own_store).promote("iris-price", 2)
        for worker in (first, second):
            with only(worker, server):
                assert metric(server, "rowcast_requests_total", model="iris-price", status="200") == 7
                assert metric(server, "rowcast_request_duration_seconds_count") == 7
                assert metric(server, "rowcast_out_of_range_total", feature="sepal_width") == 14
                eventually(lambda: metric(server, "rowcast_live_version", model="iris-price") == 2)

        with only(second, server):
            spared = Wire(server, post())
            assert spared.read().status == 200
        first.kill()
        with spared:
            assert spared.send(post()).read().status == 200
        (third,) = eventually(lambda: set(workers(server.process)) - {first, second})
        with only(third, server):
            assert ask(server, post()).headers["x-model-version"] == "2"
            assert metric(server, "rowcast_requests_total") == 10

        family = psutil.Process(server.process.pid).children(recursive=True)
        server.process.terminate()
        assert server.process.wait(30) == 0
        eventually(lambda: have_ended(family))
        assert "Traceback" not in server.log


def test_metrics_need_no_temporary_folder(store, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with serving(store, workers=2) as server:
        assert not list(tmp_path.iterdir())
        tmp_path.rmdir()
        for worker in workers(server.process):
            with only(worker, server):
                assert ask(server, post()).status == 200
        assert metric(server, "rowcast_requests_total") == 2


def test_one_worker_that_is_told_to_stop_leaves_the_port_open(store):
    with serving(store, workers=2) as server:
        first, second = workers(server.process)
        with only(first, server):
            assert ask(server, post()).status == 200
        first.terminate()
        eventually(lambda: set(workers(server.process)) - {first, second})
        assert ask(server, post()).status == 200


@pytest.mark.parametrize("count", [1, 2])
def test_a_stopping_server_resets_nobody_who_has_connected(store, count):
    def call_until_refused(seed):
        chance = random.Random(seed)
        answered = 0
        with contextlib.suppress(ConnectionRefusedError):
            while True:
                assert ask(server, post(connection="close")).status == 200
                answered += 1
                time.sleep(chance.uniform(0, 0.1))  # So that callers keep arriving, and are never all waiting.
        return answered

    with serving(store, rigged.command(RIG="pause"), workers=count) as server, ThreadPoolExecutor(32) as pool:
        for worker in workers(server.process):
            with only(worker, server):
                ask(server, post())
        answered = pool.map(call_until_refused, range(32))
        eventually(lambda: metric(server, "rowcast_requests_total") > 200)
        server.process.terminate()
        assert sum(answered) > 190


def test_workers_do_not_outlive_a_killed_supervisor(store):
    with serving(store, workers=2) as server:
        family = psutil.Process(server.process.pid).children(recursive=True)
        server.process.kill()
        eventually(lambda: have_ended(family))


@pytest.mark.parametrize("moment", ["starting", "serving"])
def test_ctrl_c_at_a_terminal_is_quiet_and_skips_the_drain(store, moment):
    env = environment(store=store, port=0, workers=2, drain_seconds=600)
    with subprocess.Popen([ROWCAST, "serve"], env=env, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            process.port = int(process.stderr.readline().split("127.0.0.1:")[1].split()[0])
            eventually(lambda: len(workers(process)) == 2)
            if moment == "serving":
                assert ask(process, post()).status == 200
            family = workers(process)
            os.killpg(process.pid, signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=30)[1]
            assert process.returncode == 0 and have_ended(family)
        finally:
            process.kill()


def test_a_low_limit_on_open_files_is_raised(store):
    command = ("sh", "-c", 'ulimit -Sn 64 && exec "$0" serve', ROWCAST)
    with serving(store, command) as server, contextlib.ExitStack() as stack:
        wires = [stack.enter_context(Wire(server, post())) for _ in range(100)]
        assert [wire.read().status for wire in wires] == [200] * 100
