"""Chooses the inputs of a linear model or network, and measures their scales."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.device import CPU
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.parts import Part

_CLEAR_GAIN = 0.1  # In log-likelihood per row.
_SAMPLE_ROWS = 20_000
_MOST_STRETCHES = 400  # Over all numbers together.


class Input(NamedTuple):
    """The fields are those of `Scaler`. Without a `scale` it is the input's spread; a scale of 0 leaves it raw."""

    source: int
    knee: float = 0
    low: float = -np.inf
    high: float = np.inf
    scale: float | None = None


def fit_scaler(numbers: Floats, inputs: Sequence[Input]) -> tuple[Part, Floats]:
    """The fitted encoder, and the (numbers, rows) as the (rows, inputs) that it makes of them."""
    arrays = {
        "source": np.array([one.source for one in inputs], np.int64),
        "code": np.full(len(inputs), -1),
        "knee": np.array([one.knee for one in inputs], np.float64),
        "mean": np.zeros(len(inputs)),
    }
    if any(np.isfinite(one.low) for one in inputs):
        arrays |= {"low": np.array([one.low for one in inputs]), "high": np.array([one.high for one in inputs])}

    # With a mean of 0, the encoder gives the inputs that the real one is measured on.
    x = Scaler(Part("scaler", arrays), CPU)(numbers).T
    given = np.array([np.nan if one.scale is None else one.scale for one in inputs])
    mean = np.where(given == 0, 0, x.mean(axis=0))
    scale = np.where(np.isnan(given), spread(x), np.where(given == 0, 1, given))
    x -= mean
    x /= scale
    return Part("scaler", arrays | {"mean": mean, "scale": scale}), x


def bounded_line(numbers: Floats, source: int) -> Input:
    """The number itself, on a line that ends where training's rows do, so that one far value cannot throw a model."""
    entries = numbers[source]
    return Input(source, knee_of(entries), entries.min(), entries.max())


def stretches(numbers: Floats, sources: Sequence[int], most: int) -> Iterator[Input]:
    """Each number cut at its quantiles, into inputs that rise by 1 over their stretch."""
    count = np.clip(_MOST_STRETCHES // max(1, len(sources)), 1, most)
    for source in sources:
        entries = numbers[source]
        ends = np.unique(entries[:: len(entries) // _SAMPLE_ROWS + 1])
        if len(ends) > count + 1:
            # Where most rows have one value, such as 0, the others still need their stretches.
            sample = np.concatenate([entries[:: len(entries) // _SAMPLE_ROWS + 1], ends])
            ends = np.quantile(sample, np.linspace(0, 1, count + 1), method="nearest")
        ends = np.unique([entries.min(), *ends[1:-1], entries.max()])
        for low, high in pairwise(ends.tolist()):
            yield Input(source, low=low, high=high, scale=max(high - low, 1e-100))


def spread(x: Floats) -> Floats:
    """The population standard deviation, or 1 for a column that is constant up to rounding."""
    deviation = x.std(axis=0)
    rounding = 1e-14 * np.maximum(x.max(axis=0), -x.min(axis=0)) + 1e-100
    return np.where(deviation > rounding, deviation, 1.0)


def knee_of(column: Floats) -> float:
    """Where asinh should turn from linear to logarithmic. It is 0 unless that makes the column more Gaussian."""
    if len(np.unique(column)) <= 2:
        return 0
    magnitudes = np.abs(column[column != 0])
    knee = max(float(np.quantile(magnitudes, 0.1)), 1e-100)
    # A Gaussian's log-likelihood gains by the narrower spread, and pays for the slope of the squashing.
    narrowing = np.log(spread(column) / spread(np.asinh(column / knee)))
    gain = narrowing - np.log(np.hypot(column, knee)).mean()
    return knee if gain > _CLEAR_GAIN else 0
