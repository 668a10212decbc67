"""Turns rows of any kinds of feature into numbers and levels, which all the members of a blend share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rowcast.models.columns.column import Feature
from rowcast.models.device import Array, Device
from rowcast.models.encoders.calendar import PARTS, Calendar, date_pairs
from rowcast.models.encoders.filler import Filler
from rowcast.models.encoders.levels import Levels
from rowcast.models.encoders.words import TOPICS
from rowcast.models.parts import Part


class Encoded(NamedTuple):
    """Each array has the rows along its last axis, where numpy is quickest.

    Attributes:
        numbers: The columns that `Columns` gives with their blanks filled; then the texts' topics; then a mark for
            each of some levels; then the target's means at the levels of some columns.
        levels: The level of each looked-up column, if any is.
        from_words: (outputs * features with words, rows), what each text adds to a linear model's outputs.
    """

    numbers: Array
    levels: Array | None = None
    from_words: Array | None = None


class Columns:
    """The features, and then what is worked out from their dates.

    Attributes:
        names: What the report calls each column.
    """

    def __init__(self, features: Sequence[Feature], device: Device) -> None:
        self._xp = device.xp
        self._count = len(features)
        self._fill = Filler.of_known_blanks(features, device)
        dates = [index for index, feature in enumerate(features) if feature.type.is_moment]
        self._dates = device.put(np.array(dates, np.int64))
        self._calendar = Calendar(len(dates), device) if dates else None

        date_names = [features[index].name for index in dates]
        self.names = [feature.name for feature in features]
        self.names += [f"{name}: {part}" for part in PARTS for name in date_names]
        pairs = zip(*date_pairs(len(dates)), strict=True)
        self.names += [f"days from {date_names[earlier]} to {date_names[later]}" for earlier, later in pairs]

    def __call__(self, x: Array) -> tuple[Array, list[Array]]:
        """The columns with their blanks; and the same without, in some pieces."""
        x = x[:, : self._count]
        filled = self._fill(x).T
        if self._calendar is None:
            return x.T, [filled]
        parts = self._calendar(filled[self._dates])
        return self._xp.concat([x.T, *parts]), [filled, *parts]


class Inputs:
    """Without a part, the features are the numbers. A part may hold "levels", and then has these arrays:

    marked: The levels that get a mark.
    marked_in: For each of those, its position among the looked-up columns.
    averaged: The positions, among the looked-up columns, of those that get means.
    means: (levels, outputs)
    """

    def __init__(self, part: Part | None, features: Sequence[Feature], device: Device) -> None:
        self._xp = device.xp
        self._is_plain = part is None
        self._features = features
        self._columns = Columns(features, device)
        self.names = self._columns.names
        self._end_of_topics = len(features) + TOPICS * sum(feature.type.has_words for feature in features)

        self.levels = None
        self.width = len(self.names) + self._end_of_topics
        if part and "levels" in part.parts:
            arrays = part.arrays
            self.levels = Levels(part.parts["levels"], device)
            self._marked = device.put(arrays["marked"][:, None])
            self._marked_in = device.put(arrays["marked_in"])
            self._averaged = device.put(arrays["averaged"])
            self._means = device.put(np.ascontiguousarray(arrays["means"].T))
            self.width += len(arrays["marked"]) + len(arrays["averaged"]) * arrays["means"].shape[1]

    def __call__(self, x: Array) -> Encoded:
        """`x` is (rows, features), widened by `Words` if any feature has words."""
        if self._is_plain:
            return Encoded(x.T)
        xp = self._xp
        columns, numbers = self._columns(x)
        numbers.append(x.T[len(self._features) : self._end_of_topics])
        levels = None
        if self.levels is not None:
            levels = self.levels(columns)
            means = self._means[:, levels[self._averaged]]  # (outputs, averaged columns, rows)
            numbers.append(xp.astype(levels[self._marked_in] == self._marked, xp.float64))
            numbers.append(means.reshape(means.shape[0] * means.shape[1], x.shape[0]))
        return Encoded(xp.concat(numbers), levels, x.T[self._end_of_topics :])

    def level_name(self, level: int) -> str | None:
        """What the report calls a level, unless it must not be shown, or its words have a share in its effect."""
        if self.levels is None:
            return None
        column, value = self.levels.column_and_value(level)
        if value is None:
            return f"{self.names[column]} is blank"
        if column >= len(self._features):
            return f"{self.names[column]} = {value:g}"
        column_type = self._features[column].type
        shown = None if column_type.has_words else column_type.shown(value)
        return None if shown is None else f"{self.names[column]} = {shown}"
