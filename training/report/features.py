"""How the rows lie among the features that matter most."""

from dataclasses import dataclass

import numpy as np

from rowcast.models.arrays import Floats, Integers
from rowcast.models.columns.column import Feature
from rowcast.training.report import charts
from rowcast.training.train import Training

_PAIRED = 4
_BINS = 24
_CLASS_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#777777")
_QUARTER_COLOURS = ("#2166ac", "#67a9cf", "#ef8a62", "#b2182b")


# Each colour with its class or the top of its range. None stands for all the other classes.
Legend = list[tuple[str, str | float | None]]


@dataclass(frozen=True)
class PairPlot:
    axes: list[tuple[Feature, charts.Bins]]
    panels: list[list[str]]  # The lower triangle, with histograms on the diagonal.
    legend: Legend


def commonest(classes: Integers, labels: tuple[str, ...], limit: int) -> tuple[Integers, list[str | None]]:
    """Each class's group, and the groups' labels. Beyond the limit, the rarest share a last group with no label."""
    counts = np.bincount(classes, minlength=len(labels))
    room = limit if len(labels) <= limit else limit - 1
    kept = np.sort(np.argsort(-counts, kind="stable")[:room])
    group = np.full(len(labels), len(kept))
    group[kept] = np.arange(len(kept))
    shown: list[str | None] = [labels[code] for code in kept]
    if len(kept) < len(labels):
        shown.append(None)
    return group, shown


def pair_plot(training: Training, influence: Floats) -> PairPlot:
    x = training.rows.x
    features = training.model.features
    groups, legend = _colour_groups(training)
    colours = [colour for colour, _ in legend]

    # Quantities come first, since the order of categories along an axis means nothing.
    varied = [index for index, feature in enumerate(features) if feature.low < feature.high]
    varied = [index for index in varied if features[index].type.is_measure or features[index].type.is_coded]
    ranked = sorted(varied, key=lambda index: (not features[index].type.is_quantity, -influence[index]))
    chosen = ranked[:_PAIRED]
    bins = {index: _bins(features[index], x[:, index]) for index in chosen}

    def counts(*indices: int) -> Integers:
        known = ~np.isnan(x[:, indices]).any(axis=1)
        cells = [bins[index].index(x[known, index]) for index in indices]
        shape = [bins[index].count for index in indices]
        return charts.tally([*cells, groups[known]], (*shape, len(colours)))

    panels = []
    for position, up in enumerate(chosen):
        mosaics = [charts.mosaic(counts(up, across), colours) for across in chosen[:position]]
        panels.append([*mosaics, charts.histogram(counts(up), colours)])
    return PairPlot([(features[index], bins[index]) for index in chosen], panels, legend)


def _colour_groups(training: Training) -> tuple[Integers, Legend]:
    """Each row's group, by its class or by its quarter of the target, and the groups' legend."""
    rows = training.rows
    if rows.classes is not None:
        group, labels = commonest(rows.classes, training.model.target.classes, len(_CLASS_COLOURS))
        return group[rows.classes], list(zip(_CLASS_COLOURS, labels, strict=False))
    values = np.asarray(rows.values)
    tops = np.unique(np.quantile(values, [0.25, 0.5, 0.75, 1], method="lower"))
    shades = np.linspace(0, len(_QUARTER_COLOURS) - 1, len(tops)).round().astype(int)
    legend: Legend = [(_QUARTER_COLOURS[shade], top) for shade, top in zip(shades, tops.tolist(), strict=True)]
    return np.searchsorted(tops, values), legend


def _bins(feature: Feature, cells: Floats) -> charts.Bins:
    """Fewer for whole numbers in a short range, which would otherwise leave stripes of empty bins."""
    cells = cells[~np.isnan(cells)]
    bins = charts.Bins.over(cells, _BINS)
    if not feature.type.is_quantity:
        bins = charts.Bins(feature.low, feature.high, _BINS)
    if (cells % 1 == 0).all():
        return charts.Bins(bins.low, bins.high, min(_BINS, int(bins.high - bins.low) + 1))
    return bins
