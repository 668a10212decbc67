"""What a version keeps of its rows: each feature's range and typical value, and a few typical rows."""

from collections.abc import Sequence

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.columns.column import Column, Feature
from rowcast.models.tables.labelled import Labelled

_MAX_BACKGROUND_ROWS = 20
_SMALLEST_GROUP = 5  # The median of fewer rows would give one of them away.


def describe(columns: Sequence[Column], x: Floats) -> tuple[Feature, ...]:
    """The columns with the range and typical value of these rows."""
    features = []
    for column, entries in zip(columns, x.T, strict=True):
        known = column.type.known(entries)
        counts = column.type.counts(known)
        if not len(known):
            known = np.zeros(1)  # A fold may hold nothing but a column's blanks.
        low, high = column.type.span(known)
        typical = column.type.typical(known)
        features.append(Feature(**column.model_dump(), low=low, high=high, typical=typical, counts=counts))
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
