"""What a version keeps of its rows: each feature's range and typical value, and a few typical rows."""

from collections.abc import Sequence

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.columns.column import Column, Feature
from rowcast.models.tables.labelled import Labelled

_MAX_BACKGROUND_ROWS = 20
_SMALLEST_GROUP = 5  # The median of fewer rows would give one of them away.


def describe(columns: Sequence[Column], x: Floats, fillable: bool = False) -> tuple[Feature, ...]:
    """The columns with what these rows show of them."""
    features = []
    for column, entries in zip(columns, x.T, strict=True):
        known = column.type.known(entries)
        counts = column.type.counts(known)
        if not len(known):
            known = np.zeros(1)  # A fold may hold nothing but a column's blanks.
        low, high = column.type.span(known)
        feature = Feature(
            **column.model_dump(),
            low=low,
            high=high,
            typical=column.type.typical(known),
            counts=counts,
            blanks=int(np.isnan(entries).sum()),
            binary=column.type.is_quantity and (low, high) == (0, 1) and not (known % 1).any(),
            fillable=fillable,
        )
        features.append(feature)
    return tuple(features)


def background(features: Sequence[Feature], rows: Labelled) -> tuple[tuple[float, ...], ...]:
    """Typical rows for explanations: one per class, or one per third of the target. `rows` has no blanks."""
    if rows.classes is not None:
        commonest = np.argsort(-np.bincount(rows.classes), kind="stable")[:_MAX_BACKGROUND_ROWS]
        groups = [rows.x[rows.classes == code] for code in sorted(commonest)]
    else:
        by_value = np.argsort(np.asarray(rows.values), kind="stable")
        groups = np.array_split(rows.x[by_value], 3)
    large_groups = [group for group in groups if len(group) >= _SMALLEST_GROUP]
    return tuple(_typical_row(features, group) for group in large_groups or [rows.x])


def _typical_row(features: Sequence[Feature], x: Floats) -> tuple[float, ...]:
    return tuple(feature.type.typical(entries) for feature, entries in zip(features, x.T, strict=True))
