"""Looks up the values that have effects of their own: categories, whole numbers that may be codes, and blanks."""

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.device import Array, Device
from rowcast.models.parts import Part

LARGEST_VALUE = 2.0**30
BLANK_VALUE = -LARGEST_VALUE
# Each column has a stretch of the number line for its keys, so that one search serves all the columns.
STRETCH = 4 * LARGEST_VALUE


class Levels:
    """Gives each of some columns' values its level, which is its row in a table. No one-hot matrix is ever made.

    Its part's arrays are:
        source: The columns that are looked up.
        keys: For each level in order, its value plus STRETCH times its column's position in `source`.

    Attributes:
        count: How many columns are looked up.
        unknown: The level of any other value. It comes after all the others.
    """

    def __init__(self, part: Part, device: Device) -> None:
        self._xp = device.xp
        self._arrays = part.arrays
        self.count = len(part.arrays["source"])
        self.unknown = len(part.arrays["keys"])
        self._source = device.put(part.arrays["source"])
        self._keys = device.put(np.append(part.arrays["keys"], np.inf))
        self._offsets = device.put(STRETCH * np.arange(self.count, dtype=np.float64)[:, None])
        self._lowest = device.put(np.array(1 - LARGEST_VALUE))
        self._highest = device.put(np.array(LARGEST_VALUE))

    def __call__(self, columns: Array) -> Array:
        """From (columns, rows) to (looked-up columns, rows)."""
        xp = self._xp
        values = xp.minimum(xp.maximum(columns[self._source], self._lowest), self._highest)
        keys = xp.where(xp.isnan(values), BLANK_VALUE, values) + self._offsets
        flat = keys.reshape(-1)
        levels = xp.searchsorted(self._keys, flat)
        return xp.where(self._keys[levels] == flat, levels, self.unknown).reshape(keys.shape)

    def column_and_value(self, level: int) -> tuple[int, float | None]:
        """The value is None for a blank."""
        key = float(self._arrays["keys"][level])
        position = round(key / STRETCH)
        value = key - position * STRETCH
        return int(self._arrays["source"][position]), None if value == BLANK_VALUE else value


def with_unknown(table: Floats, row: Floats | float) -> Floats:
    """A table with a row for each level, and then this one for the unknown level."""
    return np.vstack([table, np.broadcast_to(row, table.shape[1:])])
