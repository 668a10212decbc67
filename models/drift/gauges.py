"""The things that are counted about a feature or a prediction, each beside its counts in training."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from rowcast.models.arrays import Floats, Integers, Texts
from rowcast.models.columns.checks import seen_bounds
from rowcast.models.columns.column import Feature
from rowcast.models.drift import bins
from rowcast.models.drift.comparison import NO_GAP, Gap, gap_in_order, gap_in_shares, rank_shift
from rowcast.models.manifest import Histogram

_LONE_ROW_DISCOUNTS = (0, 0.25, 0.5, 0.75, 0.95)
_PLAIN_SHIFT = 0.1  # In standard deviations of a rank. Below it, values have spread out or drawn in.
_UNSEEN_VARIANCE = 3  # The share of categories that come once foretells the unseen share, but it varies this much more.


class Gauge(ABC):
    """`expected` holds training's count for each bin. If it is all zeros, rows are counted and not compared."""

    def __init__(self, expected: Sequence[float] | Floats) -> None:
        self.expected = np.array(expected, np.float64)

    @abstractmethod
    def bins(self, entries: Floats, texts: Texts | None) -> Integers:
        """Each row's bin, or NO_BIN."""

    @abstractmethod
    def change(self, counts: Floats) -> str:
        """How these rows differ from training's, in a few words."""

    def gap(self, counts: Floats, independence: float) -> Gap:
        """`independence` is the share of a row that counts as evidence."""
        if not (self.expected.any() and counts.any()):
            return NO_GAP
        return self._gap(self.expected * independence, counts * independence)

    def _gap(self, before: Floats, now: Floats) -> Gap:
        return gap_in_shares(before, now)

    def _excess(self, counts: Floats) -> Floats:
        excess: Floats = counts / counts.sum() - self.expected / self.expected.sum()
        return excess


class Blanks(Gauge):
    """The bins are filled and blank."""

    def bins(self, entries: Floats, texts: Texts | None) -> Integers:
        return np.isnan(entries).astype(np.int64)

    def change(self, counts: Floats) -> str:
        return "more blanks" if self._excess(counts)[1] > 0 else "fewer blanks"


class Unseen(Gauge):
    """The bins are within and beyond what training saw. `likely` of its `rows` would have been beyond the others."""

    def __init__(self, feature: Feature, rows: int, likely: int) -> None:
        super().__init__([max(0, rows - likely) / _UNSEEN_VARIANCE, min(rows, likely) / _UNSEEN_VARIANCE])
        self._bounds = seen_bounds(feature)
        self._is_coded = feature.type.is_coded

    def bins(self, entries: Floats, texts: Texts | None) -> Integers:
        low, high = self._bounds
        return np.where(np.isnan(entries), bins.NO_BIN, (entries < low) | (entries > high))

    def change(self, counts: Floats) -> str:
        return "unseen categories" if self._is_coded else "out of range"

    def _gap(self, before: Floats, now: Floats) -> Gap:
        return gap_in_shares(before, now) if self._excess(now)[1] > 0 else NO_GAP


class Sizes(Gauge):
    def __init__(self, histogram: Histogram, less: str = "lower", more: str = "higher") -> None:
        super().__init__(histogram.counts)
        self._cuts = histogram.cuts
        self._less = less
        self._more = more

    def bins(self, entries: Floats, texts: Texts | None) -> Integers:
        return bins.by_size(entries, self._cuts)

    def change(self, counts: Floats) -> str:
        shift = rank_shift(self.expected, counts)
        if abs(shift) < _PLAIN_SHIFT:
            return "spread differently"
        return self._more if shift > 0 else self._less

    def _gap(self, before: Floats, now: Floats) -> Gap:
        return gap_in_order(before, now)


class Shares(Gauge):
    """`labels` has None for one that must not be shown."""

    def __init__(self, rows_by_code: Sequence[int], labels: Sequence[str | None]) -> None:
        buckets = bins.by_code(np.arange(len(labels), dtype=np.float64))
        super().__init__(np.bincount(buckets, rows_by_code).astype(np.float64))
        self._lone_rows = np.bincount(buckets, np.equal(rows_by_code, 1))
        self._labels = labels

    def _gap(self, before: Floats, now: Floats) -> Gap:
        """A category with one row is mostly far rarer than that. So a gap must show however much such rows count."""
        lone_shares = self._lone_rows / np.maximum(self.expected, 1)
        gaps = [gap_in_shares(before * (1 - discount * lone_shares), now) for discount in _LONE_ROW_DISCOUNTS]
        return max(gaps, key=lambda gap: gap.chance)

    def bins(self, entries: Floats, texts: Texts | None) -> Integers:
        return bins.by_code(entries)

    def change(self, counts: Floats) -> str:
        label = self._labels[int(self._excess(counts).argmax())]
        if label is None or len(self._labels) > bins.BUCKETS:
            return "another mix"
        return f"more {label[:40]!r}"


class Words(Gauge):
    def bins(self, entries: Floats, texts: Texts | None) -> Integers:
        assert texts is not None
        return bins.by_word(texts)

    def change(self, counts: Floats) -> str:
        return "other words"
