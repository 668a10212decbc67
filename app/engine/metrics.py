"""Prometheus metrics. Labels come from the store, never from a caller.

With several workers, PROMETHEUS_MULTIPROC_DIR must name an empty folder before this module is imported.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from rowcast.app.engine.histogram import BatchHistogram
from rowcast.models.answer import Coded
from rowcast.models.model import Model

disable_created_metrics()  # type: ignore[no-untyped-call]

_REGISTRY = CollectorRegistry()
_LABELS = ["model", "version", "strategy"]
_REQUESTS = Counter(
    "rowcast_requests",
    "Prediction requests answered.",
    [*_LABELS, "status"],
    registry=_REGISTRY,
)
_ROWS = Counter(
    "rowcast_rows",
    "Rows predicted.",
    _LABELS,
    registry=_REGISTRY,
)
_OUT_OF_RANGE = Counter(
    "rowcast_out_of_range",
    "Values outside what training saw.",
    ["model", "version", "feature"],
    registry=_REGISTRY,
)
_LATENCY = BatchHistogram(
    "rowcast_request_duration_seconds",
    "From a prediction request's headers to its answer.",
    _LABELS,
    bounds=[0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
    registry=_REGISTRY,
)
_BATCH_ROWS = Histogram(
    "rowcast_batch_rows",
    "Rows per batch.",
    _LABELS,
    buckets=[4**power for power in range(10)],
    registry=_REGISTRY,
)


class Meters:
    """The series of one model, version and strategy. All three are empty if a request named none that exists."""

    def __init__(self, model: str = "", version: str = "", strategy: str = "") -> None:
        labels = (model, version, strategy)
        self._requests = cache(lambda status: _REQUESTS.labels(*labels, status))
        self._out_of_range = cache(lambda feature: _OUT_OF_RANGE.labels(model, version, feature))
        self._latency = _LATENCY.labels(*labels)
        self._rows = _ROWS.labels(*labels)
        self._batch_rows = _BATCH_ROWS.labels(*labels)

    def answered(self, statuses: list[int]) -> None:
        for status in set(statuses):
            self._requests(status).inc(statuses.count(status))

    def batch(self, seconds: list[float], rows: int) -> None:
        """Only admitted requests are timed. If the others were, overload would seem to make the server faster."""
        self._latency.observe_all(seconds)
        if rows:
            self._rows.inc(rows)
            self._batch_rows.observe(rows)

    def out_of_range(self, column: Coded) -> None:
        """Counts the features that an answer's `out_of_range` names."""
        rows_by_code = np.bincount(column.codes[column.codes > 0]).tolist()
        rows_by_feature: dict[str, int] = defaultdict(int)
        for features, rows in zip(column.values, rows_by_code, strict=True):
            for feature in features:
                rows_by_feature[feature] += rows
        for feature, rows in rows_by_feature.items():
            self._out_of_range(feature).inc(rows)


class _Scrape(Collector):
    def __init__(self, live: Mapping[str, Model]) -> None:
        self._live = live

    def collect(self) -> Iterator[Metric]:
        source: Collector = _REGISTRY
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            source = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
        for metric in source.collect():
            yield _LATENCY.convert(metric) if metric.name == _LATENCY.counter_name else metric

        versions = GaugeMetricFamily("rowcast_live_version", "The version being served.", labels=["model"])
        for name, model in self._live.items():
            versions.add_metric([name], model.version)
        yield versions


def scrape(live: Mapping[str, Model]) -> bytes:
    """The metrics of all workers, in Prometheus' text format."""
    return generate_latest(_Scrape(live))
