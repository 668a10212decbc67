"""Decides which levels get marks and which get means, and encodes a fit's own rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from rowcast.models.arrays import Floats, Texts
from rowcast.models.columns.column import Feature
from rowcast.models.device import CPU
from rowcast.models.encoders.calendar import PARTS
from rowcast.models.encoders.inputs import Columns, Inputs
from rowcast.models.encoders.words import TOPICS, Words
from rowcast.models.parts import Part
from rowcast.training.encoders.levels import FittedLevels, fit_levels, left_out_means, level_means
from rowcast.training.encoders.words import FittedWords, fit_words
from rowcast.training.splits import Splitter

_MOST_MARKED = 10  # A column with more levels gets means instead.
_FEW_NUMBERS = 32
_LOOKED_UP_PARTS = ("weekday", "month", "hour")
_BLOCK_CELLS = 2_000_000


class Sort(Enum):
    """What one of the encoded numbers is."""

    FEATURE = auto()
    CODE = auto()  # A category's index, which is no use as a number.
    CALENDAR = auto()
    TOPIC = auto()
    MARK = auto()
    MEAN = auto()


@dataclass(frozen=True)
class FittedInputs:
    """Encoders, and the rows that they were fitted on.

    Attributes:
        numbers: (numbers, rows), as `Inputs` gives them, except that no row's own target is in its means.
        parts: What a predictor must hold to encode rows in this way.
    """

    numbers: Floats
    sorts: list[Sort]
    parts: dict[str, Part] = field(default_factory=dict)
    levels: FittedLevels | None = None
    words: FittedWords | None = None

    def of_sort(self, *sorts: Sort) -> list[int]:
        return [index for index, sort in enumerate(self.sorts) if sort in sorts]


def fit_inputs(
    x: Floats, texts: Texts | None, features: Sequence[Feature], targets: Floats, splitter: Splitter
) -> FittedInputs:
    columns, _ = Columns(features, CPU)(x)
    dates = sum(feature.type.is_moment for feature in features)
    by_value = [feature.type.is_coded or feature.also_category for feature in features]
    by_value += [part in _LOOKED_UP_PARTS for part in PARTS for _ in range(dates)]
    by_value += [False] * (len(columns) - len(by_value))
    levels = fit_levels(columns, by_value)
    words = fit_words(x, texts, features, splitter.seed)

    sorts = [Sort.CODE if feature.type.is_coded else Sort.FEATURE for feature in features]
    sorts += [Sort.CALENDAR] * (len(columns) - len(features))
    if not (levels or words or dates):
        return FittedInputs(x.T, sorts)

    parts = {"inputs": _inputs_part(levels, sorts, targets)}
    if words:
        parts["words"] = words.part
        sorts += [Sort.TOPIC] * (TOPICS * len(words.vocabularies))
    numbers = _encode(x, texts, features, parts)
    if levels:
        arrays = parts["inputs"].arrays
        sorts += [Sort.MARK] * len(arrays["marked"])
        means = left_out_means(levels.of_rows[arrays["averaged"]], targets, len(levels.owner), splitter.order(len(x)))
        numbers[len(sorts) :] = means.reshape(-1, len(x))
        sorts += [Sort.MEAN] * (len(numbers) - len(sorts))
    return FittedInputs(numbers, sorts, parts, levels, words)


def _inputs_part(levels: FittedLevels | None, sorts: list[Sort], targets: Floats) -> Part:
    if levels is None:
        return Part("inputs")
    sort_of_column = np.array([sorts[source] for source in levels.part.arrays["source"]])
    has_many = np.bincount(levels.owner) > np.where(sort_of_column == Sort.CODE, _MOST_MARKED, _FEW_NUMBERS)
    # Trees and bending lines can tell a few numbers apart without marks. Means by the calendar would not hold for
    # later dates, and made forecasts worse.
    is_marked = (sort_of_column == Sort.CODE) & ~has_many
    averaged = np.flatnonzero(has_many & (sort_of_column != Sort.CALENDAR))
    marked = np.flatnonzero(is_marked[levels.owner] | levels.is_blank)
    arrays = {
        "marked": marked,
        "marked_in": levels.owner[marked],
        "averaged": averaged,
        "means": level_means(levels.of_rows[averaged], targets, len(levels.owner)),
    }
    return Part("inputs", arrays, parts={"levels": levels.part})


def _encode(x: Floats, texts: Texts | None, features: Sequence[Feature], parts: dict[str, Part]) -> Floats:
    inputs = Inputs(parts["inputs"], features, CPU)
    words = Words(parts["words"], features) if "words" in parts else None
    size = max(1, _BLOCK_CELLS // inputs.width)
    numbers = np.zeros((0, 0))
    for start in range(0, len(x), size):
        rows = slice(start, start + size)
        block = inputs(words(x[rows], texts[rows]) if words and texts is not None else x[rows]).numbers
        if not start:
            numbers = np.empty((len(block), len(x)))
        numbers[:, rows] = block
    return numbers
