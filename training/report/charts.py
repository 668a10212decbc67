"""Draws the pictures, as data URIs.

No user's text comes here: names and labels are set in HTML around the pictures, where any script renders and
nothing is read as mathtext. Rows come here only to be counted in bins.
"""

import base64
import io
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.image import imsave

from rowcast.models.arrays import Floats, Integers
from rowcast.models.manifest import Interval

_BLUE = "#1f5fa8"
_ORANGE = "#d55e00"
_GREY = "#56616e"
_DENSITY = LinearSegmentedColormap.from_list("density", ["#b5d0ee", _BLUE, "#0a2342"])
_TAIL = 0.002  # The share of rows at each end that joins the outermost bin, lest one outlier flatten the picture.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rowcast",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 6),
    "axes.edgecolor": _GREY,
    "axes.labelcolor": _GREY,
    "xtick.color": _GREY,
    "ytick.color": _GREY,
}


@dataclass(frozen=True)
class Bins:
    """Equal bins from `low` to `high`."""

    low: float
    high: float
    count: int

    @classmethod
    def over(cls, values: Floats, count: int) -> Self:
        low = np.quantile(values, _TAIL, method="lower")
        high = np.quantile(values, 1 - _TAIL, method="higher")
        if low == high:
            low = values.min()
            high = values.max()
        margin = 0.0
        if high - low <= 1e-12 * abs(high):
            margin = abs(high) / 10 or 1  # A constant still needs a width to be drawn in.
        return cls(float(low - margin), float(high + margin), count)

    def index(self, values: Floats) -> Integers:
        share = (values - self.low) / (self.high - self.low)
        return np.clip(share * self.count, 0, self.count - 1).astype(np.int64)


def tally(indices: Sequence[Integers], shape: tuple[int, ...]) -> Integers:
    """How many rows have each combination of indices."""
    cells = np.ravel_multi_index(tuple(indices), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def style() -> AbstractContextManager[None]:
    """The settings to draw under. They start from the defaults, so that a user's matplotlibrc changes nothing."""
    return matplotlib.style.context(["default", _STYLE])


def predicted_against_actual(predicted: Floats, actual: Floats) -> str:
    bins = Bins.over(np.concatenate([predicted, actual]), 40)
    axes = _density(_axes("predicted", "actual"), predicted, bins, actual, bins)
    axes.plot([bins.low, bins.high], [bins.low, bins.high], color=_ORANGE, linewidth=1)
    return _svg(axes)


def residuals(predicted: Floats, actual: Floats, interval: Interval | None) -> str:
    errors = actual - predicted
    half_widths = interval.half_widths[1:-1] or interval.half_widths if interval else ()  # The ends may be far out.
    reach = 1.1 * max([np.quantile(np.abs(errors), 1 - _TAIL), *half_widths])
    if reach <= 1e-100:
        reach = 1  # A perfect fit still needs a height to be drawn in.
    across = Bins.over(predicted, 40)
    up = Bins(-reach, reach, 41)
    axes = _density(_axes("predicted", "actual \N{MINUS SIGN} predicted"), predicted, across, errors, up)
    axes.axhline(0, color=_ORANGE, linewidth=1)
    if interval:
        x = np.linspace(across.low, across.high, 60)
        half_width = np.interp(x, interval.knots, interval.half_widths)
        axes.plot(x, half_width, x, -half_width, color=_ORANGE, linewidth=1, linestyle="--")
    return _svg(axes)


def loss_curve(losses: Sequence[tuple[int, float]]) -> str:
    steps, values = np.array(losses).T
    axes = _axes("step", "training loss")
    axes.plot(steps, values, color=_BLUE)
    if 0 < 30 * values.min() < values.max():
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    return _svg(axes)


def curve(x: Floats, y: Floats, up: str, is_dates: bool) -> str:
    axes = _axes("", up)
    axes.plot(x.astype("datetime64[s]") if is_dates else x, y, color=_BLUE, marker=".")
    if is_dates:
        _label_dates(axes)
    return _svg(axes)


def timeline(times: Sequence[datetime], lines: Sequence[Sequence[float]], marked: Sequence[bool], up: str) -> str:
    """Up to two lines of shares, in blue and grey. The first one's `marked` points are orange."""
    axes = _axes("", up)
    x = np.array([time.replace(tzinfo=None) for time in times], "datetime64[s]")
    for shares, colour in zip(lines, (_BLUE, _GREY), strict=False):
        axes.plot(x, shares, color=colour, marker=".", clip_on=False)
    is_marked = np.array(marked, np.bool_)
    axes.plot(x[is_marked], np.array(lines[0])[is_marked], "o", color=_ORANGE, clip_on=False)
    axes.set_ylim(0, max(0.25, 1.1 * np.max(lines)))
    axes.yaxis.set_major_formatter("{x:.0%}")
    _label_dates(axes)
    return _svg(axes)


def _label_dates(axes: Axes) -> None:
    locator = AutoDateLocator(minticks=2, maxticks=5)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def histogram(counts: Integers, colours: Sequence[str]) -> str:
    """`counts` is (bins, groups), and the groups are stacked."""
    axes = Figure((1.5, 1.5)).add_axes((0, 0, 1, 1), xmargin=0, xticks=[], yticks=[], frameon=False)
    layers = list(zip(counts.cumsum(axis=1).T, colours, strict=True))
    for tops, colour in reversed(layers):  # The tallest is drawn first, so that it hides none of the others.
        axes.stairs(tops, fill=True, color=colour)
    return _svg(axes)


def mosaic(counts: Integers, colours: Sequence[str]) -> str:
    """`counts` is (up, across, groups). A cell has its commonest group's colour, stronger with more rows."""
    totals = counts.sum(axis=2)
    pixels = to_rgba_array(colours)[counts.argmax(axis=2)]
    opacity = 0.3 + 0.7 * np.log1p(totals) / np.log1p(totals.max(initial=1))
    pixels[..., 3] = np.where(totals, opacity, 0)
    image = io.BytesIO()
    imsave(image, pixels, format="png", origin="lower", metadata={"Software": None})  # type: ignore[dict-item]
    return _uri("png", image)


def _axes(across: str, up: str) -> Axes:
    axes = Figure((3.6, 2.9)).add_axes((0.245, 0.16, 0.68, 0.78), xlabel=across, ylabel=up)
    axes.locator_params(nbins=4)
    return axes


def _density(axes: Axes, x: Floats, across: Bins, y: Floats, up: Bins) -> Axes:
    counts = tally([up.index(y), across.index(x)], (up.count, across.count))
    shades = np.ma.log(np.ma.masked_equal(counts, 0))
    extent = (across.low, across.high, up.low, up.high)
    axes.imshow(shades, _DENSITY, aspect="auto", interpolation="none", origin="lower", extent=extent)
    return axes


def _svg(axes: Axes) -> str:
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    image = io.BytesIO()
    axes.figure.figure.savefig(image, format="svg", transparent=True, metadata=metadata)
    return _uri("svg+xml", image)


def _uri(kind: str, image: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image.getvalue()).decode()}"
