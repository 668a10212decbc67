import gzip
import json
import random
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

from rowcast.models.store.store import Store
from tests.app import rigged
from tests.app.wire import LARGE, ONE, PRICE, Wire, ask, flowers, head, metric, post
from tests.processes import eventually, serving
from tests.samples import MODELS


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    return tmp_path_factory.mktemp("rig") / "gate"


@pytest.fixture(scope="module")
def tight(store, gate):
    with serving(store, rigged.command(RIG_GATE=gate), max_bytes_in_flight=400_000, max_rows_in_flight=1000) as server:
        yield server


@contextmanager
def in_one_turn(server, requests):
    """Connections whose requests all arrived while the server was suspended."""
    with ExitStack() as stack:
        wires = [stack.enter_context(Wire(server, post())) for _ in requests]
        assert all(wire.read().status == 200 for wire in wires)
        server.suspend()
        try:
            for wire, request in zip(wires, requests, strict=True):
                wire.send(request)
        finally:
            server.process.send_signal(signal.SIGCONT)
        yield wires


def test_64_callers_each_get_their_own_answer_among_bad_and_vanishing_ones(server, store):
    models = [Store(store).load(name, version) for name in MODELS for version in Store(store).versions(name)]

    def call(seed):
        chance = random.Random(seed)
        with Wire(server) as wire:
            for _ in range(8):
                model = chance.choice(models)
                strategy, (sample, _) = chance.choice(list(model.predictors)), MODELS[model.name]
                varied = {"house-price": "rm", "rent": "area", "grade": "area"}.get(model.name, "petal_length")
                count = chance.choice([1, 1, 1, 2, 7, 300])
                rows = [sample | {varied: sample[varied] * chance.uniform(0.5, 4)} for _ in range(count)]
                path = f"/predict/{model.name}?version={model.version}&strategy={strategy}"
                request = post(json.dumps(rows).encode(), path)
                Wire(server, request[: chance.choice([None, -1])]).reset()
                if chance.random() < 0.2:
                    answer = wire.send(post(json.dumps([*rows, sample | {varied: 1e99}]).encode(), path)).read()
                    assert [fault["loc"] for fault in json.loads(answer.body)["detail"]] == [["body", count, varied]]
                answer = json.loads(wire.send(request).read().body)
                assert (answer["model"], answer["version"], answer["strategy"]) == (model.name, model.version, strategy)
                x = np.array([[feature.type.parse(row[feature.name]) for feature in model.features] for row in rows])
                expected = model.predict(x, strategy)[model.target_field].tolist()
                predicted = [row[model.target_field] for row in answer["predictions"]]
                assert predicted == (expected if isinstance(expected[0], str) else pytest.approx(expected, rel=1e-5))

    with ThreadPoolExecutor(64) as pool:
        list(pool.map(call, range(64)))
    assert "Traceback" not in server.log


def test_requests_that_arrive_together_share_a_call_of_the_model(tight):
    path = f"{PRICE}?strategy=nn"
    ask(tight, post(path=path))
    with in_one_turn(tight, [post(path=path)] * 32) as wires:
        assert all(wire.read().status == 200 for wire in wires)
    assert metric(tight, "rowcast_batch_rows_sum", strategy="nn") == 33
    assert metric(tight, "rowcast_batch_rows_count", strategy="nn") <= 3


def test_middling_requests_share_a_call_and_each_gets_its_own_answer(store):
    shared, other = f"{PRICE}?strategy=nn", f"{PRICE}?strategy=rule"
    bodies = [flowers(500 + index, sepal_length=4.0 + index) for index in range(4)]
    requests = [post(body, shared) for body in bodies]
    with serving(store) as server:
        alone = [ask(server, request) for request in requests]
        with in_one_turn(server, requests) as wires:
            together = [wire.read() for wire in wires]
        assert metric(server, "rowcast_batch_rows_count", strategy="nn") < 8

        odd = [post(flowers(500, sepal_length=-1), shared), post(b"[" * 20_000, shared), post(bodies[0], other)]
        ask(server, odd[-1])
        with in_one_turn(server, [requests[0], *odd, requests[1]]) as wires:
            first, *others, last = [wire.read() for wire in wires]

    def prices(answer):
        return [prediction["price"] for prediction in json.loads(answer.body)["predictions"]]

    for answer, expected in zip([*together, first, last], [*alone, *alone[:2]], strict=True):
        assert prices(answer) == pytest.approx(prices(expected), rel=1e-6)
    assert [answer.status for answer in others] == [422, 422, 200]
    assert json.loads(others[-1].body)["strategy"] == "rule"


@pytest.mark.parametrize("value", [rigged.FAILS, rigged.PANICS])
def test_a_failure_inside_a_model_reaches_only_its_own_caller(tight, value):
    bodies = [ONE, flowers(1, sepal_length=value), ONE, flowers(400, sepal_length=value), LARGE, ONE]
    with in_one_turn(tight, list(map(post, bodies))) as wires:
        answers = [wire.read() for wire in wires]
    assert [answer.status for answer in answers] == [200, 500, 200, 500, 200, 200]
    assert "log" in json.loads(answers[1].body)["detail"]
    assert "rigged.py" in tight.log and str(value) not in tight.log


def test_large_requests_past_their_budget_are_shed_and_starve_nobody(tight, gate):
    with Wire(tight, post(flowers(1000, sepal_length=rigged.WAITS), f"{PRICE}?explain=true")) as holder:
        eventually(gate.exists)
        try:
            shed = ask(tight, head(content_length=350_000))
            assert (shed.status, shed.headers["retry-after"]) == (503, "1")
            assert ask(tight, post()).status == 200
            assert [tight.http.get(path).status_code for path in ("/health", "/ready")] == [200, 200]
            queued = Wire(tight, post(LARGE))
            tight.http.get("/health")
        finally:
            gate.unlink()
        with queued:
            assert holder.read().status == 200
            assert queued.read().status in (200, 503)  # The holder's rows may still be in flight.
    assert ask(tight, post(ONE.ljust(350_000))).status == 200


@pytest.mark.parametrize(
    ("rows", "note", "pack"), [(1000, 0, bytes), (1, 12_000_000, gzip.compress)], ids=["rows", "unpacked bytes"]
)
def test_an_unread_answer_keeps_its_place_in_the_budget(store, rows, note, pack):
    body = pack(flowers(rows, note="x" * (note or 12_000)))
    headers = {"content_encoding": "gzip"} if note else {}
    with serving(store, max_rows_in_flight=1000, max_bytes_in_flight=12_000_000 if note else 10**8) as server:
        with Wire(server, post(body, f"{PRICE}?keep=note", **headers), window=4096) as holder:
            assert holder.stream.peek().startswith(b"HTTP/1.1 200")
            assert ask(server, post(LARGE)).status == 503
        eventually(lambda: ask(server, post(LARGE)).status == 200)


def test_small_requests_past_their_budget_are_shed_but_probes_are_not(tight):
    with ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(Wire(tight, head(content_length=1)))
        eventually(lambda: ask(tight, post()).status == 503)
        probes = ("/health", "/ready", "/v2/health/ready", "/metrics")
        assert {tight.http.get(path).status_code for path in probes} == {200}
    eventually(lambda: ask(tight, post()).status == 200)


def test_an_oversized_body_is_refused_before_it_is_sent(server):
    assert ask(server, head(content_length=200_000_000)).status == 413
    assert ask(server, head(content_length=200_000_000, expect="100-continue")).status == 413
