"""Prometheus metrics. Labels come from the store, never from a caller.

With several workers, PROMETHEUS_MULTIPROC_DIR must name an empty folder before this module is imported.
"""

import os
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from rowcast.models.answer import Coded
from rowcast.models.model import Model

disable_created_metrics()  # type: ignore[no-untyped-call]


class _BatchHistogram(Histogram):
    def observe_all(self, values: list[float]) -> None:
        """As `observe` on each, but with one update per bucket instead of two per value."""
        values.sort()
        self._sum.inc(sum(values))
        done = 0
        for bound, bucket in zip(self._upper_bounds, self._buckets, strict=True):
            if values[done] <= bound:
                within = bisect_right(values, bound)
                bucket.inc(within - done)
                if (done := within) == len(values):
                    return


_OWN = CollectorRegistry()
_LABELS = ["model", "version", "strategy"]
_REQUESTS = Counter("rowcast_requests", "Prediction requests answered.", [*_LABELS, "status"], registry=_OWN)
_ROWS = Counter("rowcast_rows", "Rows predicted.", _LABELS, registry=_OWN)
_OUT_OF_RANGE = Counter(
    "rowcast_out_of_range", "Values outside what training saw.", ["model", "version", "feature"], registry=_OWN
)
_LATENCY = _BatchHistogram(
    "rowcast_request_duration_seconds",
    "From a prediction request's headers to its answer.",
    _LABELS,
    buckets=[0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
    registry=_OWN,
)
_BATCH_ROWS = Histogram(
    "rowcast_batch_rows", "Rows per batch.", _LABELS, buckets=[4**n for n in range(10)], registry=_OWN
)


class Meters:
    """The series of one model, version and strategy; all three are empty if the request named none that exists."""

    def __init__(self, model: str = "", version: str = "", strategy: str = "") -> None:
        labels = (model, version, strategy)
        self._requests = cache(lambda status: _REQUESTS.labels(*labels, status))
        self._out_of_range = cache(lambda feature: _OUT_OF_RANGE.labels(model, version, feature))
        self._latency = _LATENCY.labels(*labels)
        self._rows, self._batch_rows = _ROWS.labels(*labels), _BATCH_ROWS.labels(*labels)

    def answered(self, statuses: list[int]) -> None:
        for status in set(statuses):
            self._requests(status).inc(statuses.count(status))

    def batch(self, seconds: list[float], rows: int) -> None:
        """For requests that were admitted. If refusals were timed, overload would seem to make the server faster."""
        self._latency.observe_all(seconds)
        if rows:
            self._rows.inc(rows)
            self._batch_rows.observe(rows)

    def out_of_range(self, column: Coded) -> None:
        counts: dict[str, int] = {}
        for features, rows in zip(column.values, np.bincount(column.codes[column.codes > 0]).tolist(), strict=True):
            for feature in features:
                counts[feature] = counts.get(feature, 0) + rows
        for feature, rows in counts.items():
            self._out_of_range(feature).inc(rows)


class _Scrape(Collector):
    def __init__(self, live: Mapping[str, Model]) -> None:
        self._live = live

    def collect(self) -> Iterator[Metric]:
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        yield from (MultiProcessCollector(None) if shared else _OWN).collect()  # type: ignore[no-untyped-call]
        versions = GaugeMetricFamily("rowcast_live_version", "The version being served.", labels=["model"])
        for name, model in self._live.items():
            versions.add_metric([name], model.version)
        yield versions


def scrape(live: Mapping[str, Model]) -> bytes:
    return generate_latest(_Scrape(live))
