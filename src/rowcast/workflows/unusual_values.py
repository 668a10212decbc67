"""Counts the values that a version could answer only by a guess."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rowcast.models.arrays import UNSEEN, Floats
from rowcast.models.columns.column import Feature
from rowcast.models.notes import listed


class UnusualValues:
    """By feature, the categories that training never saw, and the blanks."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._unseen: Counter[str] = Counter()
        self._blank: Counter[str] = Counter()

    def add(self, x: Floats) -> None:
        for feature, entries in zip(self._features, x.T, strict=True):
            if feature.type.is_coded:
                self._unseen[feature.name] += int(np.count_nonzero(entries == UNSEEN))
            if feature.takes_blanks:
                self._blank[feature.name] += int(np.count_nonzero(np.isnan(entries)))

    def notes(self) -> list[str]:
        notes = []
        for title, counts in (("Categories unseen in training", self._unseen), ("Blanks imputed", self._blank)):
            if found := [f"{name} ({count:,})" for name, count in counts.most_common() if count]:
                notes.append(f"{title}: {listed(found, most=20)}.")
        return notes
