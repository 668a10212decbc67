"""Sums the training rows up, so that later rows can be compared with them."""

import numpy as np

from rowcast.models.arrays import Floats
from rowcast.models.drift import bins
from rowcast.models.manifest import Histogram, Reference
from rowcast.models.predictors.base import Outputs
from rowcast.training.dataset import Dataset

_MOST_TEXTS = 50_000


def summarise(dataset: Dataset, held_out: Outputs) -> Reference:
    """`held_out` holds the default strategy's predictions. Categories are left out, since features count their own."""
    rows = dataset.rows
    with_words = [feature.name for feature in dataset.features if feature.type.has_words]
    sampled = np.random.default_rng(0).permutation(len(rows))[:_MOST_TEXTS]
    sizes = {}
    words = {}
    for feature, entries in zip(dataset.features, rows.x.T, strict=True):
        if feature.type.is_coded or feature.type.is_moment:
            continue
        sizes[feature.name] = _histogram(entries[~np.isnan(entries)])
        if feature.type.has_words and rows.texts is not None:
            texts = rows.texts[sampled, with_words.index(feature.name)]
            words[feature.name] = bins.count(bins.by_word(texts), bins.BUCKETS)

    if "value" in held_out:
        prediction = _histogram(held_out["value"])
    else:
        prediction = Histogram(counts=bins.count(held_out["class"], len(dataset.target.classes)))
    groups = len(rows) if dataset.groups is None else len(np.unique(dataset.groups))
    return Reference(sizes=sizes, words=words, prediction=prediction, independence=groups / len(rows))


def _histogram(numbers: Floats) -> Histogram:
    cuts = bins.cuts_of(numbers)
    return Histogram(cuts=cuts, counts=bins.count(bins.by_size(numbers, cuts), 2 * len(cuts) + 1))
