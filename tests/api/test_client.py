"""What the client adds to predicting: limits, versions, keys and waiting."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import rowcast
from rowcast.api.connection import Connection
from tests.app.wire import metric
from tests.processes import eventually, serving
from tests.samples import BOSTON, FLAT, HOUSE


@pytest.fixture(scope="module")
def tight(store):
    with serving(
        store, max_rows=50, max_explain_rows=7, max_body_bytes=6000, api_key="sésame", root_path="/ml"
    ) as server:
        yield server


@pytest.fixture
def client(tight):
    with rowcast.Client(f"{tight.url}/ml/", key="sésame\n") as client:
        yield client


@pytest.mark.parametrize("explain", [False, True])
def test_what_is_past_the_limits_is_sent_in_parts(client, store, flats, explain):
    frame = pd.read_csv(flats)
    model = rowcast.load("rent", store=store)
    options = {"explain": explain, "keep": "Id"}
    pd.testing.assert_frame_equal(client.predict("rent", frame, **options), model.predict(frame, **options), rtol=1e-9)
    rows = frame.to_dict("records")
    answers = client.predict("rent", rows, **options)
    assert [answer["Id"] for answer in answers] == list(range(1, 121))
    assert [answer["rent"] for answer in answers] == pytest.approx(model.predict(frame)["rent"].tolist())


def test_a_fault_in_a_later_part_names_its_row_in_the_whole(client):
    with pytest.raises(rowcast.RowcastError, match=r"^row 100, column 'area'"):
        client.predict("rent", [FLAT] * 99 + [FLAT | {"area": "big"}])


def test_a_single_row_past_the_limit_is_refused(client):
    with pytest.raises(rowcast.RowcastError, match="at most 6,000 bytes"):
        client.predict("rent", [FLAT, FLAT | {"district": "x" * 7000}])


def test_only_a_frames_features_are_sent(client):
    assert (
        len(client.predict("rent", pd.DataFrame([FLAT | {"secret": "x" * 7000}]), keep="secret")["secret"][0]) == 7000
    )


@pytest.mark.parametrize(
    "as_table", [lambda frame: frame, lambda frame: frame.to_dict("records")], ids=["frame", "list"]
)
def test_a_promotion_halfway_does_not_change_the_version(own_store, monkeypatch, as_table):
    frame = pd.read_csv(BOSTON)
    call = Connection.call
    with serving(own_store, max_rows=100) as server:

        def promote_afterwards(*arguments):
            response = call(*arguments)
            rowcast.promote("house-price", 2, force=True, store=own_store)
            eventually(lambda: server.http.get("/models/house-price").json()["version"] == 2)
            return response

        monkeypatch.setattr(Connection, "call", promote_afterwards)
        answers = pd.DataFrame(rowcast.Client(server.url).predict("house-price", as_table(frame)))
        assert metric(server, "rowcast_rows_total", version="1") == metric(server, "rowcast_rows_total") == 506
    expected = rowcast.predict("house-price", frame, version=1, store=own_store)
    assert answers["price"].tolist() == pytest.approx(expected["price"].tolist())


@pytest.mark.parametrize(
    ("name", "key", "said"),
    [("rent", None, "API key"), ("rent", "wrong", "API key"), ("rnet", "sésame", "Did you mean 'rent'")],
)
def test_the_servers_refusal_is_the_message(tight, name, key, said):
    for table in (FLAT, pd.DataFrame([FLAT])):
        with pytest.raises(rowcast.RowcastError, match=said):
            rowcast.Client(tight.url, key).predict(name, table)


@contextmanager
def scripted(*responses):
    """A server that gives these responses in turn, and notes when each request came."""
    times = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            status, headers, body = responses[len(times)]
            times.append(time.monotonic())
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", times
        finally:
            server.shutdown()


BUSY = (503, {"Retry-After": "1"}, json.dumps({"detail": "The server is busy."}))


def test_a_busy_server_is_asked_again_no_sooner_than_it_says():
    with scripted(BUSY, (200, {}, json.dumps({"version": 1, "prediction": {"price": 3}}))) as (url, times):
        assert rowcast.Client(url).predict("house-price", HOUSE) == {"price": 3}
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("responses", "said"),
    [
        ([BUSY, BUSY], "The server is busy"),
        ([(502, {}, "<html>")], "answered 502 Bad Gateway"),
        ([(307, {"Location": "/elsewhere"}, "")], "answered 307"),
        ([(200, {}, "<html>")], "not as rowcast does"),
        ([(200, {}, "[]")], "not as rowcast does"),
    ],
)
def test_it_gives_up_with_the_reason(responses, said):
    with scripted(*responses) as (url, times), pytest.raises(rowcast.RowcastError, match=said):
        rowcast.Client(url, retries=1).predict("house-price", HOUSE)
    assert len(times) == len(responses)


def test_a_server_that_is_not_there_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(rowcast.RowcastError, match=f"no answer from {url}.*refused"):
            rowcast.Client(url).predict("rent", FLAT)
    with pytest.raises(rowcast.RowcastError, match="must begin with http"):
        rowcast.Client("localhost:8000")
