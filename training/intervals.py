"""90% prediction intervals: conformal, with a width that follows the size of the errors along the predictions."""

import math

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.manifest import Interval

LEVEL = 0.9
_MAX_BINS = 12
_STEADYING_ROWS = 5  # Each bin also counts this many rows of the overall mean error.


def fit_interval(predicted: Floats, actual: Floats) -> Interval:
    """The predictions must be for rows that their model had not seen."""
    count = len(actual)
    errors = np.abs(actual - predicted)

    bin_count = np.clip(round(math.sqrt(count) / 3), 1, _MAX_BINS)
    bins = np.array_split(np.argsort(predicted), bin_count)
    centres = [predicted[rows].mean() for rows in bins]
    steadying = _STEADYING_ROWS * errors.mean()
    mean_errors = [(errors[rows].sum() + steadying) / (len(rows) + _STEADYING_ROWS) for rows in bins]
    knots, distinct = np.unique(centres, return_index=True)
    # The tiny addend keeps a perfect fit from dividing by zero.
    local_errors = np.array(mean_errors)[distinct] + np.finfo(np.float64).tiny

    # All the widths grow by the one factor that brings the promised share of the errors within them.
    ratios = np.sort(errors / np.interp(predicted, knots, local_errors))
    rank = min(math.ceil((count + 1) * LEVEL), count)
    half_widths = local_errors * ratios[rank - 1]
    return Interval(knots=knots.tolist(), half_widths=half_widths.tolist())
