"""Finds the features that restate the target, and so will not be known when a prediction is wanted."""

import numpy as np

from rowcast.models.arrays import Floats, Integers
from rowcast.models.columns.column import Column
from rowcast.models.columns.text import as_text
from rowcast.training.dataset import Dataset

_NEARLY_ALL = 0.995
_MOST_MISTAKES_LEFT = 0.1  # Of those that the commonest class makes. With a rare class, any column gets 99.5% right.
_CHECKED_ROWS = 20_000
_LEAST_ROUNDING = 0.2  # Rounding scatters by 0.29 of its step. A number that lies far closer is a cause, with noise.


def find_leaks(dataset: Dataset) -> dict[str, str]:
    """Each such feature's name, and what gives it away."""
    rows = dataset.rows
    if len(rows) > _CHECKED_ROWS:
        rows = rows[np.random.default_rng(0).choice(len(rows), _CHECKED_ROWS, replace=False)]
    with_words = [feature.name for feature in dataset.features if feature.type.has_words]
    labels = dataset.target.classes
    leaks = {}
    for feature, entries in zip(dataset.features, rows.x.T, strict=True):
        if rows.values is not None:
            if feature.type.is_quantity and _is_copy(entries, rows.values):
                leaks[feature.name] = "it is a copy of the target"
        elif rows.classes is not None:
            texts = _labels_of(feature, entries)
            if rows.texts is not None and feature.name in with_words:
                texts = [as_text(cell) for cell in rows.texts[:, with_words.index(feature.name)]]
            if _names_things(feature, entries, len(labels)) and _gives_class(entries, rows.classes):
                leaks[feature.name] = "by itself it gives the class of nearly every row"
            elif texts and _spells_class(texts, rows.classes, labels):
                leaks[feature.name] = "it spells out the class"
    return leaks


def is_nearly_perfect(mistakes: int, classes: Integers) -> bool:
    mistakes_of_commonest = len(classes) - np.bincount(classes).max()
    is_better = mistakes < _MOST_MISTAKES_LEFT * mistakes_of_commonest
    return bool(is_better and mistakes <= (1 - _NEARLY_ALL) * len(classes))


def _labels_of(feature: Column, entries: Floats) -> list[str]:
    if not feature.type.is_coded:
        return []
    return [feature.categories[int(entry)] if entry >= 0 else "" for entry in entries.tolist()]


def _names_things(feature: Column, entries: Floats, class_count: int) -> bool:
    """A number does if it has no more values than there are classes. A measure that parts them is only strong."""
    if feature.type.is_quantity:
        return len(np.unique(entries[~np.isnan(entries)])) <= class_count
    return bool(feature.type.labels)


def _gives_class(entries: Floats, classes: Integers) -> bool:
    """Each row in turn is held out, and gets the commonest class of the others that share its value."""
    _, values = np.unique(entries, return_inverse=True)  # All blanks are one value.
    counts = np.zeros((values.max() + 1, classes.max() + 1))
    np.add.at(counts, (values, classes), 1)
    votes = counts[values]
    votes[np.arange(len(classes)), classes] -= 1
    is_right = (votes.argmax(axis=1) == classes) & votes.any(axis=1)
    return is_nearly_perfect(int((~is_right).sum()), classes)


def _spells_class(texts: list[str], classes: Integers, labels: tuple[str, ...]) -> bool:
    words = [label.casefold() for label in labels]
    # Where `unpaid` is written, so is `paid`.
    rivals = [[other for other in words if other not in own] for own in words]
    mistakes = 0
    for text, code in zip(map(str.casefold, texts), classes.tolist(), strict=True):
        mistakes += words[code] not in text or any(rival in text for rival in rivals[code])
    return is_nearly_perfect(mistakes, classes)


def _is_copy(entries: Floats, values: Floats) -> bool:
    """Whether the entries are the values, also if one of the two is rounded, or they are a power of ten apart."""
    known = ~np.isnan(entries)
    entries = entries[known]
    values = values[known]
    comparable = (entries != 0) & (values != 0)
    if known.mean() < 0.5 or not comparable.any():
        return False
    power = np.round(np.median(np.log10(np.abs(values[comparable] / entries[comparable]))))
    scaled = entries * 10.0**power
    differences = values - scaled
    # This rules out most features at once.
    if np.median(np.abs(differences)) > values.std():
        return False
    if np.mean(np.abs(differences) <= 1e-6 * values.std()) >= _NEARLY_ALL:
        return True

    step = max(_step(scaled), _step(values))
    is_rounded = np.abs(differences) <= 0.5001 * step
    is_cut_off = (differences >= 0) & (differences < 0.9999 * step)
    agrees = max(is_rounded.mean(), is_cut_off.mean()) >= _NEARLY_ALL
    return bool(agrees and step <= values.std() and differences.std() >= _LEAST_ROUNDING * step)


def _step(numbers: Floats) -> float:
    """The largest power of ten of which all are multiples, or 0."""
    for power in range(12, -7, -1):
        multiples = numbers / 10.0**power
        if np.abs(multiples).max() >= 0.5 and np.abs(multiples - multiples.round()).max() < 1e-6:
            return float(10.0**power)
    return 0
