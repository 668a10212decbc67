import json
import select
import time
import urllib.error
import urllib.request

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
