"""What a real server keeps, and that it goes on answering whatever the disk does."""

import contextlib
import io
import itertools
import json
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import httpx
import polars as pl
import pytest

import rowcast as api
from rowcast.app.formats.base import ARROW, CSV, PARQUET
from rowcast.app.settings import Settings
from rowcast.models.store.store import Store
from tests.app.wire import metric
from tests.models.kinds import table, trained
from tests.processes import eventually, rowcast, serving
from tests.recorded import record
from tests.samples import FLAT, FLOWER, HOUSE


def test_every_format_is_recorded_as_it_was_sent(tmp_path):
    Store(tmp_path / "store").publish(trained("linear", "number"), "")
    rows = table(3).drop("amount", "level")
    rows = rows.with_columns(category=pl.Series(["nord", "Atlantis", "=Mitte"]), Id=pl.Series([7, 8, 9]))
    parquet = io.BytesIO()
    rows.with_columns(pl.col("category").cast(pl.Categorical)).write_parquet(parquet)
    bodies = {
        "application/json": rows.write_json(),
        CSV: rows.write_csv(),
        ARROW: rows.write_ipc_stream(None).getvalue(),
        PARQUET: parquet.getvalue(),
    }
    tensors = [
        {"name": cells.name, "shape": [3], "datatype": "BYTES", "data": cells.cast(pl.String).fill_null("").to_list()}
        for cells in rows.drop("Id")
    ]
    with serving(tmp_path / "store", record=tmp_path / "record") as server:
        for kind, body in bodies.items():
            headers = {"content-type": kind, "accept": CSV, "x-request-id": kind}
            reply = server.http.post("/predict/kinds?keep=Id", content=body, headers=headers).raise_for_status()
            assert reply.headers["x-request-id"] == kind
        for _ in range(2):  # The second takes the fast lane.
            server.http.post("/predict/kinds", json=rows.to_dicts(), headers={"x-request-id": "compiled"})
        server.http.post("/v2/models/kinds/infer", json={"inputs": tensors}, headers={"x-request-id": "tensors"})
        assert server.http.post("/predict/kinds", json={"number": "many"}).status_code == 422

    found = api.records("kinds", tmp_path / "record")
    assert found["request_id"].to_list() == [id for id in (*bodies, "compiled", "compiled", "tensors") for _ in "abc"]
    assert found.columns[:6] == ["time", "request_id", "row", "version", "strategy", "Id"]
    assert found["Id"].to_list() == ["7", "8", "9"] * 4 + [None] * 9
    answers = pl.read_csv(reply.content)
    for part in found.with_columns(pl.col(pl.String).replace("", None)).iter_slices(3):
        assert part["row"].to_list() == [0, 1, 2]
        assert part.select(rows.drop("Id").columns).equals(rows.drop("Id"))
        assert part["predicted_amount"].to_list() == pytest.approx(answers["amount"].to_list())
        assert part["predicted_amount_high"].to_list() == pytest.approx(answers["amount_high"].to_list())
        assert part["out_of_range"][1] == "category"


def test_duckdb_reads_versions_with_different_columns_as_one_table(workplace):
    frame = pl.DataFrame({"time": [-999, *range(59)], "Version": ["a", "b", "c"] * 20, "y": range(60)})
    api.train("m", frame.drop("Version"), target="y", number="time", missing={"time": -999}, time="none")
    api.train("m", frame, target="y", number="time", time="none")
    with serving(workplace / "artifacts", record=workplace / "record") as server:
        first = server.http.post("/predict/m?keep=Row", json={"time": -999, "Row": "^a.*$"})
        eventually(lambda: list(workplace.glob("record/m/*/*.parquet")))  # The server is still running.
        server.http.post("/predict/m?version=2&keep=^a$", json={"time": 3, "version": "\t=1+1", "^a$": 1.0})
    columns = "request_id, version, input_time, input_version, input_Row, predicted_y"
    query = f"SELECT {columns} FROM read_parquet(?, union_by_name = true) ORDER BY time"
    one, two = duckdb.execute(query, [f"{workplace}/record/m/*/*.parquet"]).fetchall()
    assert one == (first.headers["x-request-id"], 1, -999, None, "^a.*$", first.json()["prediction"]["y"])
    assert two[1:5] == (2, 3, "\t=1+1", None)
    assert api.records("m", "record")["^a$"].to_list() == [None, "1"]
    assert ",'\t=1+1," in rowcast("records", "m", "record").stdout
    modes = {path.stat().st_mode & 0o777 for path in (workplace / "record", *workplace.glob("record/**/*"))}
    assert modes == {0o700, 0o600}


def test_the_record_holds_exactly_what_callers_got_through_a_promotion_and_a_stop(own_store, tmp_path):
    got = {}

    def call(caller):
        with httpx.Client(base_url=server.url, trust_env=False) as http, contextlib.suppress(httpx.TransportError):
            for count in itertools.count():
                rows = [HOUSE | {"rm": 4 + caller / 2 + row / 100} for row in range(1 + count % 3)]
                reply = http.post("/predict/house-price", json=rows).raise_for_status()
                for row, answer in enumerate(reply.json()["predictions"]):
                    got[reply.headers["x-request-id"], row] = (reply.json()["version"], answer["price"])

    with serving(own_store, workers=2, record=tmp_path / "record") as server, ThreadPoolExecutor(6) as pool:
        callers = [pool.submit(call, caller) for caller in range(6)]
        try:
            eventually(lambda: len(got) > 300)
            api.promote("house-price", 2, force=True, store=own_store)
            eventually(lambda: sum(version == 2 for version, _ in list(got.values())) > 300)
        finally:
            server.process.terminate()
        assert server.process.wait(60) == 0
        for caller in callers:
            caller.result()
    found = api.records("house-price", tmp_path / "record")
    rows = found.select("request_id", "row", "version", "predicted_price").rows()
    assert len(rows) == len(got) and {(id, row): (version, price) for id, row, version, price in rows} == got
    assert found["time"].is_sorted()


def test_a_kill_leaves_what_was_written_readable(store, tmp_path):
    with serving(store, record=tmp_path) as server:
        while metric(server, "rowcast_recorded_rows_total") == 0:
            server.http.post("/predict/iris-price", json=[FLOWER] * 500).raise_for_status()
        written = metric(server, "rowcast_recorded_rows_total")
        server.process.send_signal(signal.SIGKILL)
    [(count,)] = duckdb.sql(f"SELECT count(predicted_species) FROM '{tmp_path}/**/*.parquet'").fetchall()
    assert count == api.records("iris-price", tmp_path).height >= written


def test_rows_that_the_disk_refuses_are_counted_and_logged_and_recording_resumes(store, tmp_path):
    (tmp_path / "rent").touch()  # Even root cannot make a folder where a file is.
    with serving(store, record=tmp_path) as server:
        server.http.post("/predict/rent", json=[FLAT] * 3).raise_for_status()
        eventually(lambda: "Dropped 3 rows from the record" in server.log)
        assert metric(server, "rowcast_dropped_records_total", model="rent") == 3
        (tmp_path / "rent").unlink()
        server.http.post("/predict/rent", json=FLAT).raise_for_status()
    assert api.records("rent", tmp_path).height == 1


RECORD_COUNTS = ("recorded_rows", "dropped_records")
STUCK_DISK = """
import os, sys, time
from rowcast.app.engine import recorder
recorder._MAX_UNWRITTEN_BYTES = 1
os.fsync = lambda descriptor: [time.sleep(0.05) for _ in iter(lambda: os.path.exists(sys.argv[0]), False)]
sys.argv = [sys.argv[1], "serve"]
from rowcast.app.cli.main import main
main()
"""


def test_a_stuck_disk_holds_up_no_answer_and_what_does_not_fit_is_dropped(store, tmp_path):
    stuck = tmp_path / "stuck"
    stuck.touch()
    with serving(store, [sys.executable, "-c", STUCK_DISK, stuck], record=tmp_path / "record") as server:
        sent = 0
        while "the disk is too slow" not in server.log:
            server.http.post("/predict/rent", json=FLAT).raise_for_status()
            sent += 1
        stuck.unlink()
        eventually(lambda: sum(metric(server, f"rowcast_{name}_total") for name in RECORD_COUNTS) == sent)
        assert 0 < metric(server, "rowcast_recorded_rows_total") == api.records("rent", tmp_path / "record").height


def test_a_server_deletes_old_days_and_nothing_else(store, tmp_path):
    model = Store(store).load("rent")
    record(tmp_path, model, [FLAT], time="2020-01-01T12:00")
    record(tmp_path, model, [FLAT], time="2020-01-02T12:00")
    own = tmp_path / "rent/2020-01-02/notes.parquet"
    own.touch()
    with serving(store, record=tmp_path, record_days=1) as server:
        server.http.post("/predict/rent", json=FLAT)
        eventually(lambda: list(tmp_path.glob("rent/2020*/*")) == [own])
    assert api.records("rent", tmp_path).height == 1 and not (tmp_path / "rent/2020-01-01").exists()


def test_erasing_beside_a_running_server_takes_one_persons_rows_and_no_others(store, tmp_path):
    is_done = threading.Event()

    def others():
        count = 0
        while not is_done.wait(0.01):
            server.http.post("/predict/rent?keep=who", json=FLAT | {"who": "bo"}).raise_for_status()
            count += 1
        return count

    with serving(store, record=tmp_path) as server, ThreadPoolExecutor() as pool:
        sent = pool.submit(others)
        try:
            server.http.post("/predict/rent?keep=Who", json=FLAT | {"who": "ann"})
            eventually(lambda: list(tmp_path.glob("rent/*/*.parquet")))
            server.http.post("/predict/rent?keep=who", json=FLAT | {"who": "ann"})
            done = rowcast("records", "rent", tmp_path, "--where", "who=ann", "--delete", input="y\n")
        finally:
            is_done.set()
        count = sent.result()
    assert "Erase 2 rows of rent for good?" in done.stderr and "Erased 2 rows." in done.stderr
    assert api.records("rent", tmp_path)["who"].to_list() == ["bo"] * count


def test_unseen_and_imputed_values_are_counted(store):
    with serving(store) as server:
        server.http.post("/predict/rent", json=[FLAT | {"district": "Atlantis", "age": None}, FLAT | {"area": 900}])
        counts = {
            (name, feature): metric(server, f"rowcast_{name}_total", model="rent", feature=feature)
            for name in ("out_of_range", "unseen", "imputed")
            for feature in ("district", "age", "area")
        }
    found = [key for key, count in counts.items() for _ in range(int(count))]
    assert found == [("out_of_range", "district"), ("out_of_range", "area"), ("unseen", "district"), ("imputed", "age")]


def test_a_request_id_is_echoed_and_logged_as_text_and_only_a_recording_server_makes_one(store, server):
    for _ in range(2):
        assert "x-request-id" not in server.http.post("/predict/rent", json=FLAT).headers
        for given, echoed in [("a b", "a b"), ("x" * 201, None), (b"caf\xe9", None)]:
            reply = server.http.post("/predict/rent", json=FLAT, headers={"x-request-id": given})
            assert (reply.status_code, reply.headers.get("x-request-id")) == (200, echoed)
    with serving(store, access_log=True, log_format="json") as logging:
        for path in ("/models", "/predict/nothing"):
            assert logging.http.get(path, headers={"x-request-id": '"%s'}).headers["x-request-id"] == '"%s'
        eventually(lambda: logging.log.count("request_id") == 2)  # A line is written after its answer is sent.
        lines = list(map(json.loads, logging.log.splitlines()))
    assert [line["request_id"] for line in lines if "request_id" in line] == ['"%s'] * 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--record-days", "3"], "it needs a folder"), (["--record", os.devnull, "--workers", "2"], "Cannot record in")],
)
def test_a_server_that_cannot_record_does_not_start(store, words, cause):
    assert cause in rowcast("serve", "--store", store, "--port", 0, *words, ok=False).stderr


def test_an_empty_variable_records_nothing(monkeypatch):
    monkeypatch.setenv("ROWCAST_RECORD", "")
    assert Settings().record is None
