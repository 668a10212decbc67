import contextlib
import json
import select
import socket
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.app import rigged
from tests.app.wire import LARGE, ONE, PRICE, Wire, ask, chunked, flowers, head, post
from tests.processes import eventually, serving
from tests.samples import FLOWER


@pytest.fixture(scope="module", params=[True, False], ids=["lane", "no lane"])
def impatient(store, request):
    """Admits one small and one large request at a time, so that a reservation which leaks shuts out all later."""
    settings = {"stall_seconds": 0.5, "keep_alive_seconds": 1, "max_bytes_in_flight": 1, "fast_lane": request.param}
    with serving(store, **settings) as server:
        ask(server, post())
        yield server


def assert_unharmed(server):
    eventually(lambda: [ask(server, post(body)).status for body in (ONE, LARGE)] == [200, 200])
    assert server.log.count("\n") == 1, server.log


def test_a_stalled_upload_gets_408_and_loses_its_connection(impatient):
    with Wire(impatient, post()[:-5]) as small, Wire(impatient, post(LARGE, expect="")[:-9000]) as large:
        for wire in (small, large):
            answer = wire.read()
            assert (answer.status, answer.headers["connection"], wire.read()) == (408, "close", None)
            assert b"ROWCAST_STALL_SECONDS" in answer.body
    assert_unharmed(impatient)


def test_callers_that_say_nothing_more_are_dropped(impatient):
    with Wire(impatient) as silent, Wire(impatient, post()[:30]) as halfway, Wire(impatient, post()) as served:
        assert (silent.statuses(), halfway.statuses(), served.statuses()) == ([], [], [200])


def test_a_caller_that_stops_reading_is_dropped_and_gives_up_its_room(impatient):
    # A body that the lane takes, with an answer that is more than sockets buffer.
    path, body = f"{PRICE}?strategy=rule", json.dumps([dict.fromkeys(FLOWER, 99)] * 25_000).encode()
    assert ask(impatient, post(path=path)).status == 200
    with Wire(impatient, post(body, path), window=4096) as wire:
        assert wire.stream.peek().startswith(b"HTTP/1.1 200")
        assert_unharmed(impatient)
        answer = wire.read()
        assert answer is None or len(answer.body) < int(answer.headers["content-length"])


def test_a_caller_that_reads_steadily_gets_it_all_and_one_that_trickles_is_dropped(store):
    path, body = f"{PRICE}?strategy=rule", json.dumps([dict.fromkeys(FLOWER, 99)] * 25_000).encode()

    def gets_it_all(request, kibibytes_per_second):
        with Wire(server, request, window=16_384) as wire:
            received = b""
            for _ in range(60):  # For six times the stall limit.
                received += wire.stream.read(kibibytes_per_second * 1024 // 10)
                time.sleep(0.1)
            with contextlib.suppress(ConnectionResetError):
                received += wire.stream.read()
        return received.endswith(b"]}")

    with serving(store, stall_seconds=1) as server, ThreadPoolExecutor(4) as pool:
        ask(server, post(path=path))
        requests = [post(body, path, connection="close"), chunked(body, path, connection="close")]
        assert list(pool.map(gets_it_all, requests * 2, [80, 80, 10, 10])) == [True, True, False, False]


@pytest.mark.parametrize("declared", [32 * 2**20 - 5000, 2**20], ids=["ordinary route", "lane"])
def test_slow_uploads_are_charged_only_for_what_has_come(store, declared):
    with serving(store, max_bytes_in_flight=4 * declared + 20_000) as server, contextlib.ExitStack() as stack:
        ask(server, post())
        slow = [stack.enter_context(Wire(server, head(content_length=declared) + b" " * 1000)) for _ in range(4)]
        server.http.get("/health")
        assert ask(server, post(LARGE)).status == 200
        assert slow[0].send(ONE.ljust(declared - 1000)).read().status == 200


@pytest.mark.parametrize("lane", [True, False])
def test_an_upload_that_finds_no_room_halfway_gets_503_and_its_connection_lives_on(store, lane):
    request = post(ONE.ljust(300_000))
    with serving(store, max_bytes_in_flight=400_000, fast_lane=lane) as server:
        ask(server, post())
        with Wire(server, request[:1000]) as late:
            server.http.get("/health")
            with Wire(server, request[:-1]) as early:
                eventually(lambda: ask(server, post(ONE.ljust(200_000))).status == 503)
                assert late.send(request[1000:]).read().status == 503
                assert early.send(request[-1:]).read().status == 200
            assert late.send(request).read().status == 200


@pytest.mark.parametrize(
    "request_",
    [post(), post(flowers(900), f"{PRICE}?explain=true"), post(flowers(30_000)), post(LARGE) + post(flowers(20_000))],
    ids=["small", "explained", "large", "pipelined"],
)
def test_a_caller_that_closes_its_sending_side_still_gets_its_answers(server, request_):
    for _ in range(2):  # The second time, the lane may take it.
        with Wire(server, request_) as wire:
            wire.socket.shutdown(socket.SHUT_WR)
            answers = list(iter(wire.read, None))
        assert [answer.status for answer in answers] == [200] * request_.count(b"POST")
        assert json.loads(answers[-1].body)["predictions"]


def test_callers_that_vanish_at_any_point_leave_no_trace(impatient):
    for stream in (post(), post(LARGE), chunked(LARGE), post() * 20, post(LARGE) + head("/models", "GET") * 20):
        for end in (20, len(stream) // 2, -1, None):
            for leave in (Wire.reset, Wire.__exit__):
                leave(Wire(impatient, stream[:end]))
                assert_unharmed(impatient)


def test_answers_keep_their_order_up_to_a_bad_request(server):
    with Wire(server, post(LARGE) + post() + post(b"[") + head("/ready", "GET") + b"nonsense\r\n" + post()) as wire:
        assert wire.statuses() == [200, 200, 422, 200, 400]
    with Wire(server, post() + head(transfer_encoding="chunked") + b"not a size\r\n") as wire:
        assert wire.statuses() == [200, 400]


def test_a_bad_chunk_ends_a_request_that_has_begun(impatient):
    with Wire(impatient, head(transfer_encoding="chunked", expect="100-continue") + b"not a size\r\n") as wire:
        assert wire.statuses() == [400]
        assert_unharmed(impatient)


def test_a_bad_request_with_much_behind_it_wipes_out_no_earlier_answer(server):
    with Wire(server, post(LARGE) + b"nonsense " * 100_000, window=4096) as wire:
        assert len(json.loads(wire.read().body)["predictions"]) == 400
        assert wire.statuses() == [400]


def test_an_offer_of_http2_is_declined_and_the_request_answered(server):
    offer = post(connection="Upgrade, HTTP2-Settings", upgrade="h2c", http2_settings="AAMAAABkAAQCAAAAAAIAAAAA")
    with Wire(server, offer + offer[:-10]) as wire:
        answers = [wire.read(), wire.send(offer[-10:]).read()]
    assert [answer.body for answer in answers] == [ask(server, post()).body] * 2
    assert "WARNING" not in server.log


@pytest.mark.parametrize("start", [b"GET /", b"GET / HTTP/1.1\r\ncookie: "], ids=["url", "header"])
def test_an_endless_head_is_refused(server, start):
    answer = ask(server, start + b"x" * 2**20)
    assert (answer.status, json.loads(answer.body)) == (400, {"detail": "The URL and headers are too long."})


def test_a_pipeline_is_read_no_faster_than_it_is_answered(store, tmp_path):
    gate, sent = tmp_path / "gate", 0
    first, filler = post() * 1000 + post(flowers(400, sepal_length=rigged.WAITS)), head("/", "GET", pad="x" * 4000)
    more = memoryview(filler * 8000)
    with serving(store, rigged.command(RIG_GATE=gate)) as server, Wire(server, first) as wire:
        deadline = time.monotonic() + 60
        while not gate.exists() and time.monotonic() < deadline:
            if select.select([], [wire.socket], [], 0.01)[1]:
                sent += wire.socket.send(more[sent:])
        gate.unlink()
    assert sent < len(more) / 2  # No more than sockets buffer; reading on after each answer would take it all.


def test_a_client_that_closes_after_each_request_still_learns_why_it_was_refused(server):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for body in (b" " * 40 * 2**20, iter([b" " * 2**20] * 60)):
        with pytest.raises(urllib.error.HTTPError) as refusal:
            opener.open(server.url + PRICE, body)
        assert refusal.value.status == 413
        assert "ROWCAST_MAX_BODY_BYTES" in json.load(refusal.value)["detail"]
