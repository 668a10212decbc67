"""What a worker counts. Labels come from the store, never from a caller.

Every series is made, at zero, as soon as its version is loaded: Prometheus cannot see the first increase of a series
that did not exist.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from threading import Lock
from typing import NamedTuple

import numpy as np

from rowcast.app.engine.tally import Tally
from rowcast.models.answer import Coded
from rowcast.models.model import Model


class Family(NamedTuple):
    """A metric. A tally's key is its name and its labels' values, and for a histogram then a bound or SUM."""

    name: str
    documentation: str
    labels: tuple[str, ...]
    bounds: tuple[float, ...] = ()  # Only a histogram has them.


SUM = "sum"
_LABELS = ("model", "version", "strategy")
_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, math.inf)
_SIZES = (*(4**power for power in range(10)), math.inf)
_STATUSES = (200, 400, 401, 404, 408, 413, 415, 422, 500, 503)

REQUESTS = Family("rowcast_requests", "Prediction requests answered.", (*_LABELS, "status"))
ROWS = Family("rowcast_rows", "Rows predicted.", _LABELS)
OUT_OF_RANGE = Family("rowcast_out_of_range", "Values outside what training saw.", ("model", "version", "feature"))
UNSEEN = Family("rowcast_unseen", "Categories that training never saw.", ("model", "version", "feature"))
IMPUTED = Family("rowcast_imputed", "Values that were blank.", ("model", "version", "feature"))
RECORDED = Family("rowcast_recorded_rows", "Rows written to the record.", ("model",))
DROPPED = Family("rowcast_dropped_records", "Rows that were answered, but could not be recorded.", ("model",))
GPU_FAILURES = Family("rowcast_gpu_failures", "Calls of the GPU that failed, and were left to the CPU.", ())
LATENCY = Family(
    "rowcast_request_duration_seconds", "From a prediction request's headers to its answer.", _LABELS, _SECONDS
)
BATCH_ROWS = Family("rowcast_batch_rows", "Rows per batch.", _LABELS, _SIZES)
FAMILIES = (REQUESTS, ROWS, OUT_OF_RANGE, UNSEEN, IMPUTED, RECORDED, DROPPED, GPU_FAILURES, LATENCY, BATCH_ROWS)

_FROM_THREADS = Lock()  # It guards the counts that threads add to. All others are added to on the event loop.


class Histogram:
    def __init__(self, tally: Tally, family: Family, labels: tuple[str, ...]) -> None:
        self._values = tally.values
        self._bounds = family.bounds
        self._buckets = [tally.cell((family.name, *labels, str(bound))) for bound in family.bounds]
        self._sum = tally.cell((family.name, *labels, SUM))

    def observe(self, numbers: list[float]) -> None:
        """It sorts the list, so that each bucket is added to once, however many numbers fall in it."""
        numbers.sort()
        counted = 0
        while counted < len(numbers):
            bucket = bisect_left(self._bounds, numbers[counted])
            within = bisect_right(numbers, self._bounds[bucket])
            self._values[self._buckets[bucket]] += within - counted
            counted = within
        self._values[self._sum] += sum(numbers)


class Meters:
    """The series of one version and strategy. Without a model, they are those of requests that named none."""

    def __init__(self, tally: Tally, model: Model | None = None, strategy: str = "") -> None:
        version = (model.name, str(model.version)) if model else ("", "")
        labels = (*version, strategy)
        features = model.features if model else ()
        self._values = tally.values
        self._requests = {status: tally.cell((REQUESTS.name, *labels, str(status))) for status in _STATUSES}
        self._rows = tally.cell((ROWS.name, *labels))
        self._out_of_range: dict[str, list[int]] = defaultdict(list)
        self._imputed: dict[str, list[int]] = defaultdict(list)
        for feature in features:
            own = (*version, feature.name)
            self._out_of_range[feature.name].append(tally.cell((OUT_OF_RANGE.name, *own)))
            if feature.type.is_coded:  # A category is out of range exactly if it is unseen.
                self._out_of_range[feature.name].append(tally.cell((UNSEEN.name, *own)))
            if feature.takes_blanks:
                self._imputed[feature.name].append(tally.cell((IMPUTED.name, *own)))
        self._latency = Histogram(tally, LATENCY, labels)
        self._batch_rows = Histogram(tally, BATCH_ROWS, labels)

    def answered(self, statuses: list[int]) -> None:
        for status in set(statuses):
            self._values[self._requests[status]] += statuses.count(status)

    def batch(self, seconds: list[float], rows: int) -> None:
        """Only admitted requests are timed. If the others were, overload would seem to make the server faster."""
        self._latency.observe(seconds)
        if rows:
            self._values[self._rows] += rows
            self._batch_rows.observe([rows])

    def out_of_range(self, column: Coded) -> None:
        self._count_named(column, self._out_of_range)

    def imputed(self, column: Coded) -> None:
        self._count_named(column, self._imputed)

    def _count_named(self, column: Coded, cells: dict[str, list[int]]) -> None:
        """Adds to the cells of each feature that a column of an answer names."""
        rows_by_code = np.bincount(column.codes).tolist()
        with _FROM_THREADS:
            for features, rows in zip(column.values, rows_by_code, strict=True):
                for feature in features:
                    for cell in cells[feature]:
                        self._values[cell] += rows


def export_zeros(tally: Tally, model: Model) -> None:
    for strategy in model.predictors:
        Meters(tally, model, strategy)
    count_records(tally, model.name)


def count_records(tally: Tally, model: str, written: int = 0, dropped: int = 0) -> None:
    written_cell = tally.cell((RECORDED.name, model))
    dropped_cell = tally.cell((DROPPED.name, model))
    with _FROM_THREADS:
        tally.values[written_cell] += written
        tally.values[dropped_cell] += dropped


def count_gpu_failures(tally: Tally, count: int) -> None:
    cell = tally.cell((GPU_FAILURES.name,))
    with _FROM_THREADS:
        tally.values[cell] += count
