"""Sizes 90% prediction intervals by the errors on held-out rows: first the usual width, then what widens it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import special

from rowcast.models.arrays import BLANK, UNSEEN, Floats, Mask
from rowcast.models.columns.column import Feature, with_words
from rowcast.models.interval import HalfWidth
from rowcast.models.manifest import Interval
from rowcast.models.tables.labelled import Labelled

LEVEL = 0.9
_MOST_BINS = 12
_STEADYING_ROWS = 5  # Each bin's mean error also counts this many rows of the overall one.
_STEADYING_RATIOS = 100  # And its factor counts this many rows of the overall factor.
_ENOUGH_ROWS = 30  # To judge some kind of row by itself.
_TRIED_ROWS = (30, 1000)
_TRIED_CELLS = 20_000_000  # Over all features together.
_LEAST_DOUBT = 0.25  # Of the usual width, which it then widens by 3%.
_MOST_FOR_FEW_CATEGORIES = 2.5
_STEEPENING = 1.5  # Beyond the range, a feature's effect may grow faster than it did on average within it.


@dataclass(frozen=True)
class HeldOut:
    """Rows and their predictions, by fits that had not seen them. A category that its fit had not seen is UNSEEN."""

    rows: Labelled
    predicted: Floats
    actual: Floats

    def __getitem__(self, chosen: Mask) -> HeldOut:
        return HeldOut(self.rows[chosen], self.predicted[chosen], self.actual[chosen])

    @property
    def errors(self) -> Floats:
        errors: Floats = np.abs(self.actual - self.predicted)
        return errors


def fit_widths(predicted: Floats, actual: Floats) -> Interval:
    """Conformal, with a width that follows the size of the errors along the predictions."""
    count = len(actual)
    errors = np.abs(actual - predicted)
    bin_count = np.clip(round(math.sqrt(count) / 3), 1, _MOST_BINS)
    bins = np.array_split(np.argsort(predicted), bin_count)
    knots, distinct = np.unique([predicted[rows].mean() for rows in bins], return_index=True)
    bins = [bins[index] for index in distinct]
    steadying = _STEADYING_ROWS * errors.mean()
    mean_errors = [(errors[rows].sum() + steadying) / (len(rows) + _STEADYING_ROWS) for rows in bins]
    # The tiny addend keeps a perfect fit from dividing by zero.
    widths = np.array(mean_errors) + np.finfo(np.float64).tiny

    def ratios(knots: Floats, widths: Floats) -> Floats:
        found: Floats = errors / np.interp(predicted, *_carried_to_the_ends(knots, widths, predicted))
        return found

    # Errors are not shaped alike everywhere, so each bin has a say in how far its mean is from its 90% point.
    first = ratios(knots, widths)
    if overall := _covering(first):
        own_shares = np.array([len(rows) / (len(rows) + _STEADYING_RATIOS) for rows in bins])
        widths *= 1 + own_shares * (np.array([np.quantile(first[rows], LEVEL) for rows in bins]) / overall - 1)
    # All the widths then grow by the one factor that brings the promised share of the errors within them.
    factor = _covering(ratios(knots, widths))
    knots, widths = _carried_to_the_ends(knots, widths, predicted)
    return Interval(knots=tuple(knots.tolist()), half_widths=tuple((factor * widths).tolist()))


def _carried_to_the_ends(knots: Floats, widths: Floats, predicted: Floats) -> tuple[Floats, Floats]:
    """Errors that grow towards an end go on growing past the last bin's middle, as with the dearest houses."""
    if len(knots) < 3:
        return knots, widths
    middle = len(knots) // 2
    reach = np.ptp(knots)
    all_knots = [knots]
    all_widths = [widths]
    for last, extreme in ((0, predicted.min()), (-1, predicted.max())):
        slope = (widths[last] - widths[middle]) / abs(knots[last] - knots[middle])
        distance = abs(extreme - knots[last])
        if slope > 0 and distance > 1e-6 * reach:
            all_knots.append(np.array([extreme]))
            all_widths.append(np.array([widths[last] + slope * distance]))
    order = np.argsort(np.concatenate(all_knots))
    return np.concatenate(all_knots)[order], np.concatenate(all_widths)[order]


def _covering(numbers: Floats) -> float:
    """The smallest of them that a new one will stay within, at the promised level."""
    rank = min(math.ceil((len(numbers) + 1) * LEVEL), len(numbers))
    return float(np.partition(numbers, rank - 1)[rank - 1])


def usual_rows(held: HeldOut, features: Sequence[Feature]) -> Mask:
    """Those that size the usual width: with no unseen category, and no blank that goes with larger errors."""
    x = held.rows.x
    is_coded = [feature.type.is_coded for feature in features]
    usual: Mask = ~((x[:, is_coded] == UNSEEN).any(axis=1) | np.isnan(x[:, _costly_blanks(held)]).any(axis=1))
    return usual if usual.sum() >= max(_ENOUGH_ROWS, len(x) / 10) else np.ones(len(x), np.bool_)


def _costly_blanks(held: HeldOut) -> list[int]:
    """The features whose blank rows have clearly larger errors than the others, the clearest first."""
    blank = np.isnan(held.rows.x)
    counts = blank.sum(axis=0)
    # Ranks, since a few wild errors would otherwise decide.
    ranks = pl.Series(held.errors).rank().to_numpy()
    ranks = (ranks - ranks.mean()) / (ranks.std() or 1)
    clearness = ranks @ blank / np.sqrt(np.maximum(counts * (1 - counts / len(blank)), 1))
    is_costly = (counts >= _ENOUGH_ROWS) & (clearness > 3)
    return [index for index in np.argsort(-clearness).tolist() if is_costly[index]]


def fit_interval(
    held: HeldOut, usual: Mask, features: Sequence[Feature], predict: Callable[[Labelled], Floats]
) -> Interval:
    """`predict` is the published fit's. It shows how far an answer moves when a feature is not known."""
    plain = fit_widths(held.predicted[usual], held.actual[usual])
    half_width = HalfWidth(plain, features)
    typical_width = float(np.median(half_width.usual(held.predicted)))
    least = _LEAST_DOUBT * typical_width
    trial = _Trial(held[usual], features, predict, half_width)

    if_blank = np.zeros(len(features))
    per_unit_beyond = np.zeros(len(features))
    blanks = np.isnan(held.rows.x).sum(axis=0)
    for index, feature in enumerate(features):
        moved_by_blank, doubt = trial.without(index, BLANK)
        if blanks[index] < _ENOUGH_ROWS:
            # Where training had blanks, a row may well have many, and a floor for each would add up.
            if_blank[index] = doubt if feature.blanks else max(doubt, least)
        if feature.type.is_coded:
            per_unit_beyond[index] = max(trial.without(index, UNSEEN)[1] * _for_few(len(feature.categories)), least)
        elif feature.high > feature.low:
            # A whole range beyond is worth the usual width again, even where the feature has shown no effect.
            per_unit_beyond[index] = typical_width / (feature.high - feature.low)
            # A date moves answers by its season and hour, which say nothing of a trend.
            if feature.type.is_quantity:
                slope = _STEEPENING * moved_by_blank / _reach(feature, held.rows.x[:, index])
                per_unit_beyond[index] = max(per_unit_beyond[index], slope)

    def interval() -> Interval:
        doubts = {"if_blank": tuple(if_blank.tolist()), "per_unit_beyond": tuple(per_unit_beyond.tolist())}
        return plain.model_copy(update=doubts)

    # Real blanks may mean something, so where there are enough they are judged by their own errors.
    for index in _costly_blanks(held):
        own = held[np.isnan(held.rows.x[:, index])]
        so_far = HalfWidth(interval(), features).doubt(own.rows.x)
        if_blank[index] = max(_covering(_needed(own.errors, half_width.usual(own.predicted)) - so_far), 0)
    return interval()


class _Trial:
    """Some held-out rows, to be predicted again with one feature unknown."""

    def __init__(
        self, held: HeldOut, features: Sequence[Feature], predict: Callable[[Labelled], Floats], half_width: HalfWidth
    ) -> None:
        count = int(np.clip(_TRIED_CELLS // len(features) ** 2, *_TRIED_ROWS))
        self._held = held[np.random.default_rng(0).permutation(len(held.actual)) < count]
        self._features = features
        self._predict = predict
        self._half_width = half_width
        self._with_words = with_words(features)
        self._before = predict(self._held.rows)

    def without(self, index: int, entry: float) -> tuple[float, float]:
        """How far nine in ten answers move, and the doubt that would have kept nine in ten within their intervals."""
        held = self._held
        rows = held.rows[np.arange(len(held.rows))]
        feature = self._features[index]
        # An imported model may fail on what it has not seen, and the typical value tells it as little.
        is_untried = feature.verbatim and (entry == UNSEEN or not feature.takes_blanks)
        rows.x[:, index] = feature.typical if is_untried else entry
        if rows.texts is not None and index in self._with_words:
            rows.texts[:, self._with_words.index(index)] = ""
        moves = self._predict(rows) - self._before
        predicted = held.predicted + moves
        needed = _needed(np.abs(held.actual - predicted), self._half_width.usual(predicted))
        # By chance these rows may hold more than their share of large errors, which the feature did not cause.
        return _covering(np.abs(moves)), min(_covering(needed), 2 * _covering(np.abs(moves)))


def _needed(errors: Floats, usual_widths: Floats) -> Floats:
    """The doubt that would just cover each error."""
    return np.sqrt(np.maximum(errors**2 - usual_widths**2, 0))


def _for_few(count: int) -> float:
    """How much further a new category may lie than most of `count` known ones do, as Student's t has it."""
    if count < 2:
        return _MOST_FOR_FEW_CATEGORIES
    tail = (1 + LEVEL) / 2
    factor = special.stdtrit(count - 1, tail) / special.ndtri(tail) * math.sqrt((count + 1) / (count - 1))
    return min(float(factor), _MOST_FOR_FEW_CATEGORIES)


def _reach(feature: Feature, entries: Floats) -> float:
    """How far nine in ten of a number's values lie from the typical one."""
    distances = np.abs(np.nan_to_num(entries - feature.typical))
    return _covering(distances) or feature.high - feature.low
