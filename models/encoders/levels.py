"""Looks up the values that have effects of their own: categories, whole numbers that may be codes, and blanks."""

from collections.abc import Sequence

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.columns.column import Feature
from rowcast.models.device import Array, Device
from rowcast.models.parts import Part

LARGEST_VALUE = 2.0**30
BLANK_VALUE = LARGEST_VALUE + 1
# Each feature has a stretch of the number line for its keys, so that one search serves all the features.
STRETCH = 4 * LARGEST_VALUE


class Levels:
    """Gives each of some features' values its level, which is its row in a table. No one-hot matrix is ever made.

    Its part's arrays are:
        source: The features that are looked up.
        keys: For each level in order, its value plus STRETCH times its feature's position in `source`.

    Attributes:
        unknown: The level of any other value. It comes after all the others.
    """

    def __init__(self, part: Part, device: Device) -> None:
        self._xp = device.xp
        self._arrays = part.arrays
        self.features = len(part.arrays["source"])
        self.unknown = len(part.arrays["keys"])
        self._source = device.put(part.arrays["source"])
        self._keys = device.put(np.append(part.arrays["keys"], np.inf))
        self._offsets = device.put(STRETCH * np.arange(self.features, dtype=np.float64)[:, None])
        self._lowest = device.put(np.array(-LARGEST_VALUE))
        self._highest = device.put(np.array(LARGEST_VALUE))

    def __call__(self, x: Array) -> Array:
        """From (rows, features) to (looked-up features, rows)."""
        xp = self._xp
        values = xp.minimum(xp.maximum(x.T[self._source], self._lowest), self._highest)
        keys = xp.where(xp.isnan(values), BLANK_VALUE, values) + self._offsets
        flat = xp.reshape(keys, (-1,))
        levels = xp.searchsorted(self._keys, flat)
        return xp.reshape(xp.where(self._keys[levels] == flat, levels, self.unknown), keys.shape)

    def name(self, level: int, features: Sequence[Feature]) -> str | None:
        """What the report calls a level, unless it must not be shown."""
        key = float(self._arrays["keys"][level])
        position = round(key / STRETCH)
        feature = features[self._arrays["source"][position]]
        value = key - position * STRETCH
        if value == BLANK_VALUE:
            return f"{feature.name} is blank"
        shown = feature.type.shown(value)
        return None if shown is None else f"{feature.name} = {shown}"


def with_unknown(table: Floats, row: Floats | float) -> Floats:
    """A table with a row for each level, and then this one for the unknown level."""
    return np.vstack([table, np.broadcast_to(row, table.shape[1:])])
