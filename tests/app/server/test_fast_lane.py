import contextlib
import gzip
import json
import random
import re
import subprocess
import time

import httpx
import numpy as np
import polars as pl
import pytest
import requests

import rowcast
from rowcast.models.store.store import Store
from tests.app import rigged
from tests.app.page.shop import fitted
from tests.app.wire import ONE, PRICE, Wire, ask, chunked, flowers, head, post
from tests.processes import eventually, serving
from tests.samples import FLAT, FLOWER

KEY = {"authorization": "Bearer sesame"}
ORIGIN = "https://app.example"
LIMITS = {"api_key": "sesame", "max_body_bytes": 60_000, "max_rows": 500}
OPTIONS = LIMITS | {"cors_origins": ORIGIN, "access_log": True}
TENSOR = json.dumps({"inputs": [{"name": "x", "shape": [1, 4], "datatype": "FP64", "data": [5, 3, 1, 0.2]}]}).encode()


@pytest.fixture(scope="module")
def lane(store):
    with serving(store, rigged.COMMAND, **LIMITS) as server:
        yield server


@pytest.fixture(scope="module")
def ordinary(store):
    with serving(store, rigged.COMMAND, fast_lane=False, **LIMITS) as server:
        yield server


def by_curl(url):
    command = ["curl", "-sif", "--noproxy", "*", url, "-H", "Authorization: Bearer sesame", "-d", json.dumps(FLOWER)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def by_requests(url):
    with requests.Session() as session:
        session.trust_env = False
        answer = session.post(url, json=FLOWER, headers=KEY)
    return f"{answer.headers} {answer.text}"


def by_httpx(url):
    answer = httpx.post(url, json=FLOWER, headers=KEY, trust_env=False)
    return f"{dict(answer.headers)} {answer.text}"


@pytest.mark.parametrize("call", [by_curl, by_requests, by_httpx])
def test_real_clients_take_the_lane_once_their_url_is_known(lane, ordinary, call):
    path = f"{PRICE}?strategy=rule&version=1"
    for server in (lane, ordinary):
        call(server.url + path)
        answer = call(server.url + path)
        assert "Iris-setosa" in answer
        assert ("x-through" in answer) == (server is ordinary)


def test_a_proxy_takes_the_lane_with_its_head_and_body_in_separate_packets(lane):
    ask(lane, post(**KEY))
    forwarded = {"x_forwarded_for": "192.0.2.1", "x_forwarded_proto": "https", "connection": "close"}
    with Wire(lane, head(version="1.0", content_length=len(ONE), **forwarded, **KEY)) as wire:
        lane.http.get("/health")  # By now the head has been read alone.
        answer = wire.send(ONE).read()
        assert (answer.status, "x-through" in answer.headers, wire.read()) == (200, False, None)


@pytest.mark.parametrize(
    "sent",
    [chunked(ONE, **KEY), post(gzip.compress(ONE), content_encoding="gzip", **KEY), post(upgrade="h2c", **KEY), post()],
    ids=["chunked", "compressed", "upgrade", "no key"],
)
def test_what_is_not_plain_is_left_to_the_app(lane, sent):
    ask(lane, post(**KEY))
    assert "x-through" in ask(lane, sent).headers


@pytest.mark.parametrize("addition", ["middleware", "tracing"])
def test_nothing_that_the_app_would_apply_is_skipped(store, addition):
    with serving(store, rigged.command(RIG=addition)) as server:
        answers = [ask(server, post()) for _ in range(3)]
    assert [(answer.status, answer.headers.get("x-through")) for answer in answers] == [(200, "fastapi")] * 3


OPTIONAL_HEADERS = {
    "origin": [ORIGIN, ORIGIN, "https://stranger.example", ""],
    "x_request_id": ["one", 'a "b" \\', "é", "x" * 201],
    "x_forwarded_for": ["192.0.2.1", "192.0.2.1:80, 127.0.0.1", ""],
}


def random_request(chance):
    good = flowers(chance.randint(0, 3), petal_length=chance.randint(1, 70) / 10)
    # Answers stay short: bytes after `Connection: close` cause a reset, which drops what is not yet sent.
    large = good.ljust(33_600)
    body = chance.choice(
        [good] * 6 + [json.dumps(FLOWER).encode(), large, flowers(501), b"", good[:-1], flowers(2, sepal_width=-1)]
    )
    path = PRICE + chance.choice([""] * 4 + ["?strategy=rule", "?version=2", "?version=9", "?stratgy=nn", "/", "?"])
    if chance.random() < 0.2:
        path = chance.choice([f"{PRICE}?threshold=0.2", "/predict/two?threshold=0.2", f"{PRICE}?keep=petal_width"])
        body = chance.choice([body, json.dumps(FLAT).encode()])
    extra = chance.choice(
        [{}] * 20
        + [{"connection": "close"}, {"version": "1.0"}, {"version": "1.0", "connection": "keep-alive"}]
        + [{"expect": "100-continue"}, {"connection": "upgrade", "upgrade": "h2c"}, {"accept": "text/csv"}]
        + [{"authorization": "Bearer wrong"}, {"Authorization": "Bearer twice"}, {"method": "PUT"}]
        + [{"Content_Length": 3}, {"content_length": "0" * 5000 + str(len(body))}, {"content_encoding": "gzip"}]
    )
    for name, values in OPTIONAL_HEADERS.items():
        if chance.random() < 0.3:
            extra = extra | {name: chance.choice(values)}
    others = [
        head(PRICE, "OPTIONS", origin=ORIGIN, access_control_request_method="POST"),
        chunked(body, size=chance.randint(20, 900), **KEY),
        post(TENSOR, "/v2/models/iris-price/infer", **KEY),
        post(b" " * 60_001, **KEY),
        head("/ready", "GET"),
        head("here:80", "CONNECT"),
        b"\r\n",
        b"nonsense\r\n\r\n",
    ]
    return chance.choice(others) if chance.random() < 0.25 else post(body, path, **KEY | extra)


def random_stream(chance):
    """Requests in rounds; those of one round are pipelined. The last may be damaged, and ends the connection."""
    rounds = [[random_request(chance) for _ in range(chance.choice([1, 1, 2, 4]))] for _ in range(chance.randint(1, 3))]
    if chance.random() < 0.4:
        last = bytearray(rounds[-1][-1])
        at = chance.randrange(min(len(last), 200))
        # No hex digit is put in: in a chunk's size, it would leave both servers waiting for more.
        last[at : at + chance.randint(0, 2)] = chance.choice([b"", b"\r\n", b"\n", b" ", b":", b"\0", b"\xff", b"z"])
        rounds[-1][-1] = bytes(last)
    rounds[-1].append(b"\1" * 100)
    return rounds


def converse(server, rounds, chance):
    answers = []

    def read(wire):
        while (answer := wire.read()) and answer.status == 100:
            pass
        return answer

    with Wire(server) as wire:
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            for requests_ in rounds:
                data = b"".join(requests_)
                cuts = sorted(chance.randrange(min(len(data), 500)) for _ in range(chance.randint(0, 3)))
                for start, end in zip([0, *cuts], [*cuts, None], strict=True):
                    wire.send(data[start:end])
                    time.sleep(0.0002)  # Makes a packet of its own likely; the answers must not depend on it.
                if requests_ is not rounds[-1]:
                    answers += filter(None, [read(wire) for request in requests_ if request.strip()])
        answers += iter(lambda: read(wire), None)
    unmarked = [answer for answer in answers if not answer.headers.pop("x-through", None)]
    laned = sum(answer.status != 400 and "access-control-max-age" not in answer.headers for answer in unmarked)
    for answer in answers:
        del answer.headers["date"]
        if re.fullmatch("[0-9a-f]{32}", answer.headers.get("x-request-id", "")):
            answer.headers["x-request-id"] = "made up"
    return answers, laned


def compare(lane, ordinary, seeds):
    statuses, in_lane = set(), 0
    for seed in seeds:
        chance = random.Random(seed)
        rounds = random_stream(chance)
        (answers, laned), (expected, strays) = converse(lane, rounds, chance), converse(ordinary, rounds, chance)
        assert (answers, strays) == (expected, 0), seed
        statuses |= {answer.status for answer in answers}
        in_lane += laned
    assert statuses == {200, 400, 401, 404, 405, 413, 422}
    assert in_lane > len(seeds) / 4


def test_the_same_bytes_get_the_same_answers_with_and_without_the_lane(lane, ordinary):
    compare(lane, ordinary, range(150))
    assert lane.log.count("\n") == ordinary.log.count("\n") == 1, lane.log + ordinary.log


def test_cors_the_log_ids_thresholds_and_the_record_are_the_same_with_and_without_the_lane(own_store, tmp_path):
    Store(own_store).publish(of_two_classes(), report="")
    with (
        serving(own_store, rigged.COMMAND, record=tmp_path / "lane", **OPTIONS) as lane,
        serving(own_store, rigged.COMMAND, record=tmp_path / "ordinary", fast_lane=False, **OPTIONS) as ordinary,
    ):
        compare(lane, ordinary, range(500, 650))
        everything = post(json.dumps(FLAT).encode(), "/predict/two?threshold=0", origin=ORIGIN, x_request_id="7", **KEY)
        for server in (lane, ordinary) * 2:
            ask(server, everything)
        answer = ask(lane, everything)
        ask(ordinary, everything)
        assert "x-through" not in answer.headers and json.loads(answer.body)["prediction"]["big"] == "yes"
        assert (answer.headers["access-control-allow-origin"], answer.headers["x-request-id"]) == (ORIGIN, "7")
        eventually(lambda: lane.log.count('request_id="7"') == ordinary.log.count('request_id="7"') == 3)
        assert answered_lines(lane) == answered_lines(ordinary)
        assert '192.0.2.1:80 - "POST /predict/iris-price HTTP/1.1" 200' in lane.log
    for model in ("two", "iris-price"):
        assert recorded(tmp_path / "lane", model).equals(recorded(tmp_path / "ordinary", model))


def of_two_classes():
    areas = np.arange(30.0, 130)
    table = pl.DataFrame({"area": areas, "big": np.where(areas + 20 * np.sin(areas) > 100, "yes", "no")})
    return fitted("two", table, [{"name": "area"}], {"name": "big", "kind": "category"})


def answered_lines(server):
    """Without what differs between any two servers: times, ports and the ids that they make up."""
    lines = re.findall(r"INFO (.* 200 .*)", server.log)
    return [re.sub(r"(?<=^127.0.0.1:)\d+|[0-9a-f]{32}", "", line) for line in lines]


def recorded(folder, model):
    """Columns that only some strategies give are placed by whose rows were written first, so they are sorted."""
    rows = rowcast.records(model, folder).drop("time")
    rows = rows.select(sorted(rows.columns))
    return rows.with_columns(pl.col("request_id").str.replace("[0-9a-f]{32}", ""))


@pytest.mark.parametrize("hosts", [b"", b"host: here\r\nhost: there\r\n"], ids=["none", "two"])
def test_a_request_needs_one_host(lane, ordinary, hosts):
    for server in (lane, ordinary):
        assert ask(server, post(**KEY)).status == 200
        assert ask(server, post(**KEY).replace(b"host: here\r\n", hosts)).status == 400


def test_a_known_head_gives_each_request_its_own_id_and_body(lane):
    with Wire(lane) as wire:
        for number in range(1, 6):
            answer = wire.send(post(flowers(1, sepal_length=number), x_request_id=f"n{number}", **KEY)).read()
            assert answer.headers["x-request-id"] == f"n{number}"
            assert json.loads(answer.body)["predictions"][0]["price"] % 1 == pytest.approx(0.2)
        # As the body of another request, the same bytes are no request.
        inner = post(flowers(1, sepal_length=1), x_request_id="n1", **KEY)
        wire.send(head(content_length=len(inner), **KEY))
        lane.http.get("/health")
        assert wire.send(inner).read().status == 422
