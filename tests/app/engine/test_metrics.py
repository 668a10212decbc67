from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry, Histogram

from rowcast.app.engine.histogram import BatchHistogram
from tests.app.wire import PRICE, ask, flowers, metric, post
from tests.processes import serving


@given(st.lists(st.integers(0, 40).map(lambda quarters: quarters / 4), min_size=1))
def test_observing_a_batch_equals_observing_each_value(values):
    registry, bounds = CollectorRegistry(), [0.5, 1, 2.5, 5]
    ours = BatchHistogram("h", "", ["model"], bounds, registry)
    theirs = Histogram("h", "", ["model"], buckets=bounds, registry=None)
    ours.labels("m").observe_all(list(values))
    for value in values:
        theirs.labels("m").observe(value)
    (counter,) = registry.collect()
    assert ours.convert(counter).samples == [s for s in theirs.collect()[0].samples if s.name != "h_created"]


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
