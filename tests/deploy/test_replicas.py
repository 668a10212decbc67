"""Three replicas on one store, behind haproxy as deploy/haproxy.cfg sets it up."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.processes import ROOT, eventually, rowcast, serving
from tests.programs import chromium, program
from tests.samples import FLOWER

CONFIG = ROOT / "deploy/haproxy.cfg"
CALLERS = 4


class Replica:
    def __init__(self, store):
        self._store, self._running, self.port = store, contextlib.ExitStack(), 0

    def start(self, drain_seconds=0):
        self.server = self._running.enter_context(
            serving(self._store, port=self.port, root_path="/rowcast", drain_seconds=drain_seconds)
        )
        self.port = self.server.port

    def stop(self):
        self._running.close()

    def has_answered(self, version):
        return re.search(
            rf'^rowcast_requests_total\{{.*version="{version}"', self.server.http.get("/metrics").text, re.M
        )


@pytest.fixture(scope="module")
def shared_store(store, tmp_path_factory):
    return shutil.copytree(store, tmp_path_factory.mktemp("replicas") / "store")


@pytest.fixture(scope="module")
def replicas(shared_store):
    with contextlib.ExitStack() as stack:
        replicas = [Replica(shared_store) for _ in range(3)]
        for replica in replicas:
            stack.callback(replica.stop)
            replica.start(drain_seconds=2)
        yield replicas


@pytest.fixture(scope="module")
def haproxy():
    return program("haproxy")


@pytest.fixture(scope="module")
def proxy(haproxy, replicas):
    """The address of the prefix."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        addresses = {f"REPLICA_{number}": f"127.0.0.1:{r.port}" for number, r in enumerate(replicas, 1)}
        addresses["LISTEN"] = f"fd@{listener.fileno()}"
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/rowcast"
        process = subprocess.Popen(
            [*haproxy, "-db", "-f", CONFIG], env=os.environ | addresses, pass_fds=[listener.fileno()]
        )
    try:
        yield url
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def load(url):
    """Yields the list of answers, which grows until the block ends. A broken connection is raised, never retried."""
    answers, done = [], threading.Event()

    def call(number):
        headers = {"Connection": "close"} if number % 2 else {}
        with httpx.Client(timeout=60, trust_env=False, headers=headers) as http:
            while not done.wait(0.005):  # Without a pause, the callers would take the cores from the restarts.
                answer = http.post(url, json=FLOWER)
                answers.append((answer.status_code, answer.text))

    with ThreadPoolExecutor(CALLERS) as pool:
        callers = [pool.submit(call, number) for number in range(CALLERS)]
        try:
            yield answers
        finally:
            done.set()
            for caller in callers:
                caller.result()


def test_a_rolling_restart_and_a_promotion_fail_no_request(proxy, replicas, shared_store, server):
    assert re.findall(r"^\s*(retr\S+ \S+)", CONFIG.read_text(), re.M) == ["retries 0"]
    old, new = ((200, server.http.post(f"/predict/iris-price?version={v}", json=FLOWER).text) for v in (1, 2))

    with load(f"{proxy}/predict/iris-price") as answers:
        eventually(lambda: all(replica.has_answered(1) for replica in replicas))
        for replica in replicas:
            process = replica.server.process
            replica.stop()
            assert process.returncode == 0
            replica.start()
            eventually(lambda replica=replica: replica.has_answered(1))
        rowcast("promote", "iris-price", 2, "--store", shared_store)
        eventually(lambda: all(replica.has_answered(2) for replica in replicas))

    def summary(status, text):
        answer = json.loads(text) if status == 200 else None
        return (answer["version"], round(answer["prediction"]["price"], 3)) if answer else (status, text)

    assert {summary(*answer) for answer in answers} == {summary(*old), summary(*new)}


def test_both_pages_predict_behind_the_prefix(proxy):
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(60_000)
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(proxy)
        page.get_by_role("link", name="iris-species").click()
        page.get_by_role("table", name="Probabilities").wait_for()
        page.get_by_role("link", name="API docs").click()
        assert page.url == f"{proxy}/docs"

        operation = page.locator(".opblock", has=page.locator('[data-path="/predict/iris-species"]'))
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        with page.expect_response(lambda response: response.request.method == "POST") as sent:
            operation.get_by_role("button", name="Execute").click()
        assert sent.value.status == 200
        assert sent.value.json()["prediction"]["species"] in operation.locator(".live-responses-table").inner_text()
        assert [url for url in asked if url.startswith("http") and not url.startswith(proxy)] == []
