import re
import socket
import subprocess

import httpx
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import Histogram

from rowcast.app.engine import metrics, tally
from rowcast.app.engine.scrape import counted
from rowcast.models import errors
from rowcast.models.store.store import Store
from tests.app.wire import PRICE, ask, flowers, metric, post
from tests.processes import ROOT, eventually, serving
from tests.programs import program


@given(st.lists(st.integers(0, 48).map(lambda quarters: quarters / 4), min_size=1))
def test_our_histogram_equals_the_librarys(values):
    family, ours = metrics.LATENCY, tally.Tally()
    metrics.Histogram(ours, family, ("m", "1", "s")).observe(values)
    theirs = Histogram(family.name, "", family.labels, buckets=family.bounds, registry=None)
    for value in values:
        theirs.labels("m", "1", "s").observe(value)
    (scraped,) = (each for each in counted(ours) if each.name == family.name)
    assert scraped.samples == [s for s in theirs.collect()[0].samples if not s.name.endswith("_created")]


def test_every_errors_status_is_counted():
    counts = tally.Tally()
    statuses = [error.status for error in (errors.RowcastError, *errors.RowcastError.__subclasses__())]
    metrics.Meters(counts).answered(statuses)
    assert sum(counts.totals().values()) == len(statuses)


def test_a_full_page_loses_only_the_new_series(monkeypatch, caplog):
    monkeypatch.setattr(tally, "_CELLS", 4)
    counts = tally.Tally()
    for name in "abcda":
        counts.values[counts.cell((name,))] += 1
    assert counts.totals() == {("a",): 2, ("b",): 1} and len(caplog.records) == 1


def test_the_docs_queries_see_the_first_event_on_a_real_prometheus(own_store, tmp_path):
    queries = re.findall(r"^[^#\n].*", (ROOT / "docs/operating.md").read_text().split("```")[1], re.M)[1:]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"

    def query(text):
        try:
            answer = httpx.get(f"http://{address}/api/v1/query", params={"query": text}, trust_env=False).json()
        except httpx.TransportError, ValueError:
            return []
        return [float(series["value"][1]) for series in answer["data"]["result"]]

    with serving(own_store) as server:
        job = (
            f"{{job_name: rowcast, scrape_interval: 200ms, static_configs: [{{targets: ['127.0.0.1:{server.port}']}}]}}"
        )
        (tmp_path / "prometheus.yml").write_text(f"scrape_configs: [{job}]")
        command = [*program("prometheus"), "--config.file=prometheus.yml", f"--web.listen-address={address}"]
        with subprocess.Popen([*command, "--storage.tsdb.path=data"], cwd=tmp_path, stderr=subprocess.DEVNULL) as real:
            try:
                eventually(lambda: 1 in query("up"))
                ask(server, post(flowers(1, petal_width=99)))
                ask(server, post(b"["))
                (own_store / "grade/live").unlink()
                assert len(queries) == 5
                for text in queries:
                    eventually(lambda text=text: any(value > 0 for value in query(text)))
            finally:
                real.terminate()


def test_a_new_versions_series_exist_before_its_first_request(own_store):
    with serving(own_store) as server:
        Store(own_store).promote("iris-price", 2)
        eventually(lambda: metric(server, "rowcast_live_version", model="iris-price") == 2)
        text = server.http.get("/metrics").text
    assert 'rowcast_requests_total{model="iris-price",status="503",strategy="rule",version="2"} 0.0' in text
    assert 'rowcast_out_of_range_total{feature="petal_width",model="iris-price",version="2"} 0.0' in text


def test_metrics_count_what_happened_and_take_no_label_from_a_caller(store):
    with serving(store) as server:
        for body in (flowers(1), flowers(3, petal_width=99), flowers(400, petal_width=99), b"["):
            ask(server, post(body))
        for path in ("/predict/intruder", f"{PRICE}?strategy=intruder", f"{PRICE}?version=31337"):
            ask(server, post(path=path))

        labels = {"model": "iris-price", "version": "1", "strategy": "hybrid"}
        assert [metric(server, "rowcast_requests_total", **labels, status=s) for s in ("200", "422")] == [3, 1]
        assert [metric(server, "rowcast_requests_total", model="", status=s) for s in ("404", "422")] == [2, 1]
        assert metric(server, "rowcast_request_duration_seconds_count") == 4
        assert metric(server, "rowcast_rows_total", **labels) == 404
        assert metric(server, "rowcast_batch_rows_bucket", le="4.0") == 2
        assert metric(server, "rowcast_out_of_range_total", feature="petal_width") == 403
        assert metric(server, "rowcast_out_of_range_total") == 403
        text = server.http.get("/metrics").text
        assert "intruder" not in text and '"31337"' not in text
