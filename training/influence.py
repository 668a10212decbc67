"""Which features a model's answers depend on."""

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.model import Model
from rowcast.models.scores import predict_outputs
from rowcast.models.tables.labelled import Labelled

_SAMPLE_ROWS = 5000
_SHUFFLED_ROWS = 10_000  # Over all features together.
_FEWEST_SHUFFLED = 30


def sample(rows: Labelled) -> Labelled:
    """Some rows in random order."""
    return rows[np.random.default_rng(0).choice(len(rows), min(len(rows), _SAMPLE_ROWS), replace=False)]


def influence(model: Model, sample: Labelled) -> Floats:
    """Each feature's share of how far the default strategy's answers move when one feature is shuffled."""
    count = len(model.features)
    rows = sample[: max(_FEWEST_SHUFFLED, _SHUFFLED_ROWS // count)]
    strategy = model.manifest.default_strategy
    before = predict_outputs(model, rows.x, strategy, rows.texts)
    key = next(key for key in ("value", "probabilities", "class") if key in before)
    moves = np.zeros(count)
    for index in range(count):
        shuffled = rows[np.arange(len(rows))]
        shuffled.x[:, index] = np.roll(rows.x[:, index], 1)
        if shuffled.texts is not None and index in model.with_words:
            position = model.with_words.index(index)
            shuffled.texts[:, position] = np.roll(shuffled.texts[:, position], 1)
        after = predict_outputs(model, shuffled.x, strategy, shuffled.texts)[key]
        changes = after != before[key] if key == "class" else np.abs(after - before[key])
        moves[index] = np.mean(changes)
    return moves / (moves.sum() or 1)
