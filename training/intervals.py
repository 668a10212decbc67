"""90% prediction intervals: conformal, with a width that follows the size of the errors along the predictions."""

import math

import numpy as np

from rowcast.models.columns.column import Floats
from rowcast.models.manifest import Interval

LEVEL = 0.9
_STEADYING_ROWS = 5  # Each bin also counts this many rows of the overall mean error.


def fit_interval(predicted: Floats, actual: Floats) -> Interval:
    """From predictions for rows that their model had not seen."""
    errors, count = np.abs(actual - predicted), len(actual)
    bins = np.array_split(np.argsort(predicted), np.clip(round(math.sqrt(count) / 3), 1, 12))
    knots, distinct = np.unique([predicted[rows].mean() for rows in bins], return_index=True)
    typical = [(errors[rows].sum() + _STEADYING_ROWS * errors.mean()) / (len(rows) + _STEADYING_ROWS) for rows in bins]
    local = np.array(typical)[distinct] + np.finfo(np.float64).tiny
    ratios = np.sort(errors / np.interp(predicted, knots, local))
    ratio = ratios[min(math.ceil((count + 1) * LEVEL), count) - 1]
    return Interval(knots=knots.tolist(), half_widths=(local * ratio).tolist())
