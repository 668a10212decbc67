"""Compares two sets of counts over the same bins: how far apart they are, and whether chance could explain it.

Both are samples, so training's own chance counts too. Without that, enough new rows would always seem to drift.
"""

import math
from typing import NamedTuple

import numpy as np

from rowcast.models.arrays import Floats


class Gap(NamedTuple):
    distance: float  # From 0 to 1: a share of the rows.
    chance: float  # The probability of a gap so wide between samples of one population.


NO_GAP = Gap(0, 1)


def gap_in_order(before: Floats, now: Floats) -> Gap:
    """The distance is the most that the shares below any value differ. A test of ranks is quicker to see a shift."""
    rows = 1 / (1 / before.sum() + 1 / now.sum())
    distance = float(np.abs(np.cumsum(_shares(now) - _shares(before))).max())
    kolmogorov_smirnov = 2 * math.exp(-2 * rows * distance**2)
    mann_whitney = 2 * _normal_tail(abs(rank_shift(before, now)) * math.sqrt(rows))
    return Gap(distance, 2 * min(kolmogorov_smirnov, mann_whitney))


def rank_shift(before: Floats, now: Floats) -> float:
    """How much higher the rows now rank among all, in standard deviations of a rank."""
    shares = _shares(before + now)
    ranks = np.cumsum(shares) - shares / 2
    spread = math.sqrt(shares @ (ranks - 0.5) ** 2)
    return float((_shares(now) - _shares(before)) @ ranks / spread) if spread else 0


def gap_in_shares(before: Floats, now: Floats) -> Gap:
    """The distance is the share of the rows that would have to change bins. The chance is by the G-test."""
    counts = np.array([before, now])[:, before + now > 0]
    freedom = counts.shape[1] - 1
    if not freedom:
        return NO_GAP
    expected = np.outer(counts.sum(axis=1), _shares(counts.sum(axis=0)))
    filled = counts > 0
    statistic = max(0, 2 * float(counts[filled] @ np.log(counts[filled] / expected[filled])))
    # By Wilson and Hilferty, the cube root of a chi-squared variable is close to normal.
    variance = 2 / (9 * freedom)
    score = (math.cbrt(statistic / freedom) - 1 + variance) / math.sqrt(variance)
    return Gap(float(np.abs(_shares(now) - _shares(before)).sum() / 2), _normal_tail(score))


def _shares(counts: Floats) -> Floats:
    return counts / counts.sum()


def _normal_tail(score: float) -> float:
    return math.erfc(score / math.sqrt(2)) / 2
