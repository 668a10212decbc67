import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from tests.app import rigged
from tests.app.wire import LARGE, ONE, PRICE, Wire, ask, flowers, metric, post
from tests.processes import ROOT, environment, eventually, rowcast, serving
from tests.samples import FLOWER, MODELS

HUNG = post(flowers(400, sepal_length=rigged.WAITS), f"{PRICE}?explain=true")  # Heavy, so a thread has it.


def refuses_connections(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) != 0


def test_a_cpu_server_imports_no_torch(server):
    for name, (row, strategies) in MODELS.items():
        for strategy in strategies:
            server.http.post(f"/predict/{name}?strategy={strategy}&explain=true", json=row).raise_for_status()
    libraries = " ".join(mapping.path for mapping in psutil.Process(server.process.pid).memory_maps())
    assert "/numpy/" in libraries and "/torch/" not in libraries


@pytest.mark.parametrize("app", ["app.main:app", "rowcast.app.main:app"])
def test_plain_uvicorn_serves_the_app(store, app):
    with serving(store, (sys.executable, "-m", "uvicorn", app, "--port", "0")) as server:
        for _ in range(2):
            assert server.http.post(PRICE, json=FLOWER).json()["prediction"]["species"] == "Iris-setosa"


def test_plain_uvicorn_refuses_an_empty_store_in_one_line(tmp_path):
    command = [sys.executable, "-m", "uvicorn", "app.main:app", "--port", "0"]
    done = subprocess.run(command, env=environment(store=tmp_path), cwd=ROOT, capture_output=True, text=True)
    assert done.returncode and done.stderr.count("\n") == 1 and "rowcast train" in done.stderr


def refusal(store, *options, **settings):
    return rowcast("serve", "--store", store, *options, ok=False, env=environment(port=0, **settings)).stderr


@pytest.mark.parametrize("workers", [1, 2])
def test_a_missing_store_stops_the_start(tmp_path, workers):
    message = refusal(tmp_path / "absent", workers=workers)
    assert message.count("rowcast train") == 1 and str(tmp_path / "absent") in message


def test_a_damaged_live_version_stops_the_start(own_store):
    weights = next((own_store / "iris-price/1").glob("*.safetensors"))
    weights.write_bytes(weights.read_bytes()[:-1] + b"\x7f")
    assert str(weights) in refusal(own_store)


def test_a_gpu_that_is_not_there_stops_the_start(store):
    assert "cuda:99 is not available" in refusal(store, "--device", "cuda:99")


def test_a_port_in_use_stops_the_start(store, server):
    assert f"Cannot listen on 127.0.0.1 port {server.port}" in refusal(store, "--port", server.port)


def test_an_empty_key_stops_the_start(store):
    assert "ROWCAST_API_KEY" in refusal(store, api_key="")


def test_sigterm_fails_readiness_first_and_ctrl_c_ends_the_wait(store):
    with serving(store, drain_seconds=600) as server:
        assert server.http.get("/ready").status_code == 200
        server.process.terminate()
        eventually(lambda: "Stopping" in server.log)
        statuses = [server.http.get(path).status_code for path in ("/ready", "/v2/health/ready", "/health")]
        assert statuses == [503, 503, 200]
        for _ in range(2):
            answer = ask(server, post())
            assert (answer.status, answer.headers["connection"]) == (200, "close")
        server.process.send_signal(signal.SIGINT)
        server.process.wait(30)
        assert "Traceback" not in server.log


def test_sigterm_answers_every_accepted_request(store, tmp_path):
    gate = tmp_path / "gate"
    with serving(store, rigged.command(RIG_GATE=gate)) as server, ExitStack() as stack:
        working, uploading = stack.enter_context(Wire(server, HUNG)), stack.enter_context(Wire(server, post()[:-1]))
        eventually(gate.exists)
        server.suspend()
        unheard = [stack.enter_context(Wire(server, post())) for _ in range(64)]  # Only the kernel has these.
        server.process.terminate()
        server.process.send_signal(signal.SIGCONT)
        eventually(lambda: refuses_connections(server))
        gate.unlink()
        for wire in (working, uploading.send(ONE[-1:]), *unheard):
            assert wire.statuses() == [200]
        assert server.process.wait(30) == 0


def test_sigterm_under_load_cuts_off_no_busy_connection(store):
    def call(wire):
        with wire:
            while (answer := wire.send(post(LARGE if wire is wires[0] else ONE)).read()).status == 200:
                if "connection" in answer.headers:
                    return wire.read() is None
        return False

    with serving(store, drain_seconds=1) as server, ThreadPoolExecutor(16) as pool:
        wires = [Wire(server) for _ in range(16)]
        told_to_close = pool.map(call, wires)
        eventually(lambda: metric(server, "rowcast_requests_total") > 200)
        server.process.terminate()
        assert all(told_to_close)
        assert server.process.wait(30) == 0


@pytest.mark.parametrize(
    ("number", "settings"),
    [(signal.SIGTERM, {"shutdown_seconds": 1}), (signal.SIGINT, {"drain_seconds": 600, "shutdown_seconds": 600})],
    ids=["sigterm", "ctrl-c"],
)
def test_a_model_that_never_returns_cannot_hold_up_the_exit(store, tmp_path, number, settings):
    with serving(store, rigged.command(RIG_GATE=tmp_path / "gate"), **settings) as server, Wire(server, HUNG):
        eventually((tmp_path / "gate").exists)
        server.process.send_signal(number)
        assert server.process.wait(30) == 1
        assert "1 connections still open" in server.log and "Traceback" not in server.log


def test_a_crowd_that_connected_at_once_is_accepted_at_once(store):
    with serving(store) as server, ExitStack() as stack:
        ask(server, post())  # After it, requests take the lane.
        server.suspend()
        time.sleep(0.2)  # Until the server's next tick is due.
        crowd = [stack.enter_context(Wire(server, post())) for _ in range(200)]
        server.process.send_signal(signal.SIGCONT)
        assert {wire.read().status for wire in crowd} == {200}
        assert metric(server, "rowcast_batch_rows_count") < 50  # Accepted one a turn, each would be a batch.
