import contextlib
import gzip
import json
import random
import subprocess
import time

import httpx
import pytest
import requests

from tests.app import rigged
from tests.app.wire import ONE, PRICE, Wire, ask, chunked, flowers, head, post
from tests.processes import serving
from tests.samples import FLOWER

KEY = {"authorization": "Bearer sesame"}
LIMITS = {"api_key": "sesame", "max_body_bytes": 60_000, "max_rows": 500}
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


@pytest.mark.parametrize(
    ("addition", "settings"), [("middleware", {}), ("tracing", {}), ("", {"access_log": True})], ids=str
)
def test_nothing_that_the_app_would_apply_is_skipped(store, addition, settings):
    with serving(store, rigged.command(RIG=addition), **settings) as server:
        answers = [ask(server, post()) for _ in range(3)]
    assert [(answer.status, answer.headers.get("x-through")) for answer in answers] == [(200, "fastapi")] * 3


def random_request(chance):
    good = flowers(chance.randint(0, 3), petal_length=chance.randint(1, 70) / 10)
    # Answers stay short: bytes after `Connection: close` cause a reset, which drops what is not yet sent.
    large = good.ljust(33_600)
    body = chance.choice(
        [good] * 6 + [json.dumps(FLOWER).encode(), large, flowers(501), b"", good[:-1], flowers(2, sepal_width=-1)]
    )
    path = PRICE + chance.choice([""] * 4 + ["?strategy=rule", "?version=2", "?version=9", "?stratgy=nn", "/", "?"])
    extra = chance.choice(
        [{}] * 20
        + [{"connection": "close"}, {"version": "1.0"}, {"version": "1.0", "connection": "keep-alive"}]
        + [{"expect": "100-continue"}, {"connection": "upgrade", "upgrade": "h2c"}, {"accept": "text/csv"}]
        + [{"authorization": "Bearer wrong"}, {"Authorization": "Bearer twice"}, {"method": "PUT"}]
        + [{"Content_Length": 3}, {"content_length": "0" * 5000 + str(len(body))}, {"content_encoding": "gzip"}]
    )
    others = [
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
        last[at : at + chance.randint(0, 2)] = chance.choice([b"", b"\r\n", b"\n", b" ", b":", b"\0", b"\xff", b"a"])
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
    laned = sum(not answer.headers.pop("x-through", None) and answer.status != 400 for answer in answers)
    for answer in answers:
        del answer.headers["date"]
    return answers, laned


def test_the_same_bytes_get_the_same_answers_with_and_without_the_lane(lane, ordinary):
    statuses, in_lane = set(), 0
    for seed in range(300):
        chance = random.Random(seed)
        rounds = random_stream(chance)
        (answers, laned), (expected, strays) = converse(lane, rounds, chance), converse(ordinary, rounds, chance)
        assert (answers, strays) == (expected, 0), seed
        statuses |= {answer.status for answer in answers}
        in_lane += laned
    assert statuses == {200, 400, 401, 404, 405, 413, 422}
    assert in_lane > 100
    assert lane.log.count("\n") == ordinary.log.count("\n") == 1, lane.log + ordinary.log


@pytest.mark.parametrize("hosts", [b"", b"host: here\r\nhost: there\r\n"], ids=["none", "two"])
def test_a_request_needs_one_host(lane, ordinary, hosts):
    for server in (lane, ordinary):
        assert ask(server, post(**KEY)).status == 200
        assert ask(server, post(**KEY).replace(b"host: here\r\n", hosts)).status == 400
