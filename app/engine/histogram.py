"""A Prometheus histogram that takes a whole batch of values at once.

prometheus_client's own makes two updates for each value, which would be a tenth of a single row's time. This one
is kept in an ordinary counter, so that it is summed over workers as any other, and is converted when it is scraped.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from prometheus_client import CollectorRegistry, Counter
from prometheus_client.core import HistogramMetricFamily, Metric

_SUM = "sum"


class BatchHistogram:
    def __init__(
        self,
        name: str,
        documentation: str,
        label_names: Sequence[str],
        bounds: Sequence[float],
        registry: CollectorRegistry,
    ) -> None:
        self._name = name
        self._documentation = documentation
        self._label_names = label_names
        self._bounds = [*bounds, math.inf]
        self._buckets = [*(str(float(bound)) for bound in bounds), "+Inf"]
        # The counter has a cell for the values in each bucket, and one for the sum of all values.
        self.counter_name = f"{name}_cells"
        self._counter = Counter(self.counter_name, documentation, [*label_names, "cell"], registry=registry)

    def labels(self, *labels: str) -> "Series":
        buckets = [self._counter.labels(*labels, bucket) for bucket in self._buckets]
        return Series(self._bounds, buckets, self._counter.labels(*labels, _SUM))

    def convert(self, counter: Metric) -> Metric:
        """The histogram that the scraped counter stands for."""
        cells_by_labels: dict[tuple[str, ...], dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for sample in counter.samples:
            if sample.name == f"{self.counter_name}_total":
                labels = tuple(sample.labels[name] for name in self._label_names)
                cells_by_labels[labels][sample.labels["cell"]] = sample.value
        histogram = HistogramMetricFamily(self._name, self._documentation, labels=self._label_names)
        for labels, cells in cells_by_labels.items():
            running_counts = accumulate(cells[bucket] for bucket in self._buckets)
            histogram.add_metric(labels, list(zip(self._buckets, running_counts, strict=True)), cells[_SUM])
        return histogram


class Series:
    """The histogram of one combination of labels."""

    def __init__(self, bounds: list[float], buckets: list[Counter], total: Counter) -> None:
        self._bounds = bounds
        self._buckets = buckets
        self._sum = total

    def observe_all(self, values: list[float]) -> None:
        """Counts the values, with one update for each bucket that gets any. It sorts the list."""
        values.sort()
        self._sum.inc(sum(values))
        counted = 0
        while counted < len(values):
            bucket = bisect_left(self._bounds, values[counted])
            within = bisect_right(values, self._bounds[bucket])
            self._buckets[bucket].inc(within - counted)
            counted = within
