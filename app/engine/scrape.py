"""The metrics in Prometheus' text format."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from rowcast.app.engine.metrics import FAMILIES, SUM, Family
from rowcast.app.engine.registry import Registry
from rowcast.app.engine.tally import Key, Tally


def scrape(tally: Tally, registry: Registry) -> bytes:
    """Counts are summed over all workers. Gauges are this worker's."""
    return generate_latest(_Scrape(tally, registry))


@dataclass
class _Scrape(Collector):
    tally: Tally
    registry: Registry

    def collect(self) -> Iterator[Metric]:
        yield from counted(self.tally)
        versions = GaugeMetricFamily("rowcast_live_version", "The version being served.", labels=["model"])
        faults = GaugeMetricFamily(
            "rowcast_store_fault",
            "1 while the store's live version is missing or damaged, and the loaded one keeps serving.",
            labels=["model"],
        )
        for name, model in self.registry.live.items():
            versions.add_metric([name], model.version)
            faults.add_metric([name], name in self.registry.faulty)
        yield versions
        yield faults


def counted(tally: Tally) -> Iterator[Metric]:
    cells: dict[str, dict[Key, float]] = defaultdict(dict)
    for key, value in tally.totals().items():
        cells[key[0]][key[1:]] = value
    for family in FAMILIES:
        build = _histogram if family.bounds else _counter
        yield build(family, cells[family.name])


def _counter(family: Family, cells: dict[Key, float]) -> Metric:
    counter = CounterMetricFamily(family.name, family.documentation, labels=family.labels)
    for labels, value in cells.items():
        counter.add_metric(labels, value)
    return counter


def _histogram(family: Family, cells: dict[Key, float]) -> Metric:
    histogram = HistogramMetricFamily(family.name, family.documentation, labels=family.labels)
    names = [floatToGoString(bound) for bound in family.bounds]  # type: ignore[no-untyped-call]
    for (*labels, cell), total in cells.items():
        if cell == SUM:
            running_counts = accumulate(cells.get((*labels, str(bound)), 0) for bound in family.bounds)
            histogram.add_metric(labels, list(zip(names, running_counts, strict=True)), total)
    return histogram
