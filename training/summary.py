"""What a version keeps of its rows: each feature's range and typical value, and a few typical rows."""

from collections.abc import Sequence

import numpy as np

from rowcast.models.columns.column import Column, Feature, Floats
from rowcast.models.tables.labelled import Labelled

_MAX_BACKGROUND_ROWS = 20
_SMALLEST_GROUP = 5  # The median of fewer rows would give one of them away.


def describe(columns: Sequence[Column], x: Floats) -> tuple[Feature, ...]:
    """The columns with the range and typical value of these rows."""
    features = []
    for column, cells in zip(columns, x.T, strict=True):
        seen = cells[cells >= 0] if column.kind == "category" else cells[~np.isnan(cells)]
        seen = seen if len(seen) else np.zeros(1)
        low, high = (0, len(column.categories) - 1) if column.kind == "category" else (seen.min(), seen.max())
        features.append(Feature(**column.model_dump(), low=low, high=high, typical=_typical(column, seen)))
    return tuple(features)


def _typical(column: Column, cells: Floats) -> float:
    if column.kind == "number" and not column.choices:
        return float(np.clip(float(f"{np.median(cells):.12g}"), cells.min(), cells.max()))
    values, counts = np.unique(cells, return_counts=True)
    return float(values[counts.argmax()])


def background(features: Sequence[Feature], rows: Labelled) -> tuple[tuple[float, ...], ...]:
    """Typical rows for explanations: one per class, or one per third of the target. `rows` has no blanks."""
    if rows.classes is not None:
        common = np.argsort(-np.bincount(rows.classes), kind="stable")[:_MAX_BACKGROUND_ROWS]
        groups = [rows.x[rows.classes == code] for code in sorted(common)]
    else:
        groups = np.array_split(rows.x[np.argsort(np.asarray(rows.values), kind="stable")], 3)
    groups = [group for group in groups if len(group) >= _SMALLEST_GROUP] or [rows.x]
    return tuple(tuple(map(_typical, features, group.T)) for group in groups)
