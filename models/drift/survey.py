"""Counts rows by a version's gauges, block by block and period by period, and says what has drifted."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from rowcast.models.arrays import Floats, Integers, Mask, Texts
from rowcast.models.columns.column import Feature
from rowcast.models.drift import bins
from rowcast.models.drift.gauges import Blanks, Gauge, Shares, Sizes, Unseen, Words
from rowcast.models.manifest import Reference
from rowcast.models.model import Model

# A gap is drift if it is this wide, and if a run on rows like training's would show one with under this probability.
LEAST_DISTANCE = 0.05
_FALSE_ALARMS = 0.02

_MOST_PERIODS = 60
_HOUR = 3600
_WEEK = 7 * 24 * _HOUR
# Each length of period is a multiple of the one before, so that counts can be carried over.
_PERIOD_SECONDS = (1, 10, 60, 600, _HOUR, 6 * _HOUR, 24 * _HOUR, _WEEK, 4 * _WEEK, 52 * _WEEK, 520 * _WEEK, 10**12)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Shift:
    """How far one feature, or the prediction, is from training's.

    Attributes:
        distance: From 0 to 1, about the share of the rows that would have to change to look like training's.
        drifted: Whether that is both large enough to matter, and more than chance.
        change: What has changed, if it has drifted.
        blank: The share of the rows that are blank.
        unseen: The share that have a category that training never saw, or a value outside its range.
    """

    name: str
    distance: float
    drifted: bool
    change: str
    blank: float
    unseen: float


@dataclass(frozen=True)
class Period:
    start: datetime
    rows: int
    features: list[Shift]
    prediction: Shift | None


class Survey:
    def __init__(self, model: Model) -> None:
        self._model = model
        manifest = model.manifest
        reference = manifest.reference
        ordering = [manifest.recipe.get(key) or "" for key in ("time", "possible_time")]
        moving_on = model.matcher.claims([heading for heading in ordering if heading])
        self._gauges = [
            _gauges(feature, manifest.rows, reference, moves_on=index in moving_on or feature.type.is_moment)
            for index, feature in enumerate(model.features)
        ]
        self._prediction = _prediction_gauge(model)
        self._independence = reference.independence if reference else 1
        self._all = [gauge for own in self._gauges for gauge in own]
        self._tests = sum(bool(gauge.expected.any()) for gauge in self._all)
        if self._prediction:
            self._all.append(self._prediction)
        self._lengths = iter(_PERIOD_SECONDS)
        self._length = next(self._lengths)
        # By the number of each period since 1970, the counts of each gauge. Rows without a time are under infinity.
        self._counts: dict[float, dict[Gauge, Floats]] = {}

    def add(self, x: Floats, texts: Texts | None, seconds: Floats, sampled: Mask, answerable: Mask) -> None:
        """Only the `sampled` rows have their words counted, and are predicted if they are `answerable`."""
        model = self._model
        periods, period_of_row = self._periods(seconds)

        def count(gauge: Gauge, found: Integers, rows: Mask | slice = slice(None)) -> None:
            size = len(gauge.expected)
            cells = (period_of_row[rows] * size + found)[found != bins.NO_BIN]
            counts = np.bincount(cells, minlength=len(periods) * size).reshape(-1, size)
            for period, own in zip(periods, counts, strict=True):
                self._counts[period][gauge] += own

        for index, gauges in enumerate(self._gauges):
            for gauge in gauges:
                if isinstance(gauge, Words) and texts is not None:
                    count(gauge, gauge.bins(x[sampled, index], texts[sampled, model.with_words.index(index)]), sampled)
                else:
                    count(gauge, gauge.bins(x[:, index], None))

        predicted = sampled & answerable
        if self._prediction and predicted.any():
            own_texts = None if texts is None else texts[predicted]
            outputs = model.run(x[predicted], model.manifest.default_strategy, own_texts)
            answers = outputs["value"] if "value" in outputs else outputs["class"].astype(np.float64)
            count(self._prediction, self._prediction.bins(answers, None), predicted)

    def overall(self) -> Period:
        totals = {gauge: np.sum([counts[gauge] for counts in self._counts.values()], axis=0) for gauge in self._all}
        return self._judged(_EPOCH, totals, self._tests)

    def periods(self) -> list[Period]:
        dated = sorted(period for period in self._counts if np.isfinite(period))
        return [
            self._judged(_start(period * self._length), self._counts[period], self._tests * len(dated))
            for period in dated
        ]

    def _periods(self, seconds: Floats) -> tuple[list[float], Integers]:
        """The periods that these rows are in, and which each row's is. Periods grow so that they stay few."""
        while True:
            numbers = np.where(np.isnan(seconds), np.inf, np.floor(seconds / self._length))
            periods, period_of_row = np.unique(numbers, return_inverse=True)
            dated = [period for period in (*self._counts, *periods[[0, -1]], *periods[-2:]) if np.isfinite(period)]
            if not dated or max(dated) - min(dated) < _MOST_PERIODS:
                break
            self._lengthen()
        for period in periods.tolist():
            self._counts.setdefault(period, self._zeros())
        return periods.tolist(), period_of_row

    def _lengthen(self) -> None:
        shorter = self._length
        self._length = next(self._lengths)
        merged: dict[float, dict[Gauge, Floats]] = {}
        for period, counts in self._counts.items():
            own = merged.setdefault(float(np.floor(period * shorter / self._length)), self._zeros())
            for gauge in self._all:
                own[gauge] += counts[gauge]
        self._counts = merged

    def _zeros(self) -> dict[Gauge, Floats]:
        return {gauge: np.zeros(len(gauge.expected)) for gauge in self._all}

    def _judged(self, start: datetime, counts: dict[Gauge, Floats], tests: int) -> Period:
        """The more `tests` are made, the less likely by chance each gap must be."""
        rows = int(counts[self._all[0]].sum())
        least_chance = _FALSE_ALARMS / max(1, tests)
        features = []
        for name, gauges in zip(self._model.names, self._gauges, strict=True):
            blanks, unseen = (float(counts[gauge][1]) / rows for gauge in gauges[:2])
            features.append(Shift(name, *self._verdict(gauges, counts, least_chance), blanks, unseen))

        prediction = None
        if self._prediction:
            # Training's predictions are those of other fits than the published one, so they differ a little anyway.
            # They have drifted only if some feature has.
            may_drift = any(shift.drifted for shift in features)
            verdict = self._verdict([self._prediction], counts, least_chance if may_drift else -1)
            prediction = Shift(self._model.target.name, *verdict, blank=0, unseen=0)
        return Period(start, rows, features, prediction)

    def _verdict(
        self, gauges: Sequence[Gauge], counts: dict[Gauge, Floats], least_chance: float
    ) -> tuple[float, bool, str]:
        """A shift's distance, whether it has drifted, and how."""
        gaps = {gauge: gauge.gap(counts[gauge], self._independence) for gauge in gauges}
        drifted = [gauge for gauge, gap in gaps.items() if gap.distance >= LEAST_DISTANCE and gap.chance < least_chance]
        distance = max(gap.distance for gap in gaps.values())
        return float(distance), bool(drifted), ", ".join(gauge.change(counts[gauge]) for gauge in drifted)


def _gauges(feature: Feature, rows: int, reference: Reference | None, moves_on: bool) -> list[Gauge]:
    """Those of blanks and of unseen values come first. Without a reference, there are no others."""
    filled = rows - feature.blanks
    are_blanks_known = reference is not None or not feature.optional
    blanks = Blanks([filled, feature.blanks] if are_blanks_known else [0, 0])
    if moves_on or feature.private:
        # New dates and new identifiers are what time brings.
        return [blanks, Unseen(feature, 0, 0)]

    if feature.type.is_coded:
        if reference is None:
            return [blanks, Unseen(feature, filled, len(feature.categories))]
        # A category with one row would have been unseen but for that row, so it stands for those that are.
        labels = [feature.type.shown(code) for code in range(len(feature.counts))]
        return [blanks, Unseen(feature, filled, feature.counts.count(1)), Shares(feature.counts, labels)]

    gauges = [blanks, Unseen(feature, filled, 2)]
    if reference and feature.type.has_words:
        gauges += [Sizes(reference.sizes[feature.name], "shorter", "longer"), Words(reference.words[feature.name])]
    elif reference and feature.type.labels:
        gauges.append(Sizes(reference.sizes[feature.name], *(f"more {label!r}" for label in feature.type.labels)))
    elif reference:
        gauges.append(Sizes(reference.sizes[feature.name]))
    return gauges


def _prediction_gauge(model: Model) -> Gauge | None:
    reference = model.manifest.reference
    if reference is None:
        return None
    if reference.prediction.cuts:
        return Sizes(reference.prediction)
    return Shares(reference.prediction.counts, model.target.classes)


def _start(seconds: float) -> datetime:
    """A long period may begin before the calendar does."""
    return _EPOCH + max(timedelta(seconds=seconds), datetime.min.replace(tzinfo=UTC) - _EPOCH)
