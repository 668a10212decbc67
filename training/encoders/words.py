"""Weighs the pieces of each feature's texts, and finds their topics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from rowcast.models.arrays import Floats, Integers, Texts
from rowcast.models.columns.column import Feature, with_words
from rowcast.models.columns.text import as_text
from rowcast.models.encoders.ngrams import BUCKETS, READ_CHARACTERS, ngrams
from rowcast.models.encoders.words import TOPICS, blocks
from rowcast.models.parts import Part

_SAMPLE_CHARACTERS = 1_000_000  # So much of a feature's different texts settles its weights and topics.


@dataclass(frozen=True)
class Vocabulary:
    """One feature's texts.

    Attributes:
        texts: The different ones. The first is empty, and stands for a blank.
        of_rows: Each row's index among them.
        buckets: Those that two or more texts have. Any other tells nothing, and could give one text away.
        weights: For every bucket, its inverse document frequency. The others count in a text's norm too, so that
            one which is mostly unknown says little.
    """

    texts: list[str]
    of_rows: Integers
    buckets: Integers
    weights: Floats

    def matrix(self, rows: Integers | slice) -> Any:
        """The sparse (rows, buckets) that `rowcast.models.encoders.words.Words` multiplies with a table."""
        distinct, of_rows = np.unique(self.of_rows[rows], return_inverse=True)
        return self.weighed(_counts([self.texts[index] for index in distinct]))[of_rows]

    def weighed(self, counts: Any) -> Any:
        norms = np.sqrt(np.maximum(counts @ self.weights**2, 1e-12))
        return sparse.csr_array(counts[:, self.buckets] * self.weights[self.buckets] / norms[:, None])

    def table(self, vectors: Floats) -> Floats:
        """A table for all buckets, from the `vectors` (buckets, numbers) that multiply `matrix`."""
        table = np.zeros((BUCKETS, vectors.shape[1]))
        table[self.buckets] = self.weights[self.buckets, None] * vectors
        return table

    @property
    def pieces_per_row(self) -> float:
        lengths = np.array([min(len(text), READ_CHARACTERS) for text in self.texts])
        return 2.5 * float(lengths[self.of_rows].mean())


@dataclass(frozen=True)
class FittedWords:
    part: Part
    vocabularies: list[Vocabulary]

    def with_outputs(self, weights: Sequence[Floats], outputs: Sequence[Floats]) -> FittedWords:
        """With each feature's `weights` (buckets, outputs) in a linear model, and the (rows, outputs) they give."""
        tables = [vocabulary.table(own) for vocabulary, own in zip(self.vocabularies, weights, strict=True)]
        arrays = {name: np.hstack([self.part.arrays[name], more]) for name, more in _summaries(outputs).items()}
        arrays["table"] = np.concatenate([self.part.arrays["table"], tables], axis=2, dtype=np.float32)
        return replace(self, part=Part("words", arrays))


def fit_words(x: Floats, texts: Texts | None, features: Sequence[Feature], seed: int) -> FittedWords | None:
    sources = with_words(features)
    if not sources or texts is None:
        return None
    vocabularies = []
    tables = []
    vectors = []
    for position, source in enumerate(sources):
        distinct, of_rows = _distinct_texts(features[source], x[:, source], texts[:, position])
        sample = _sample(distinct, seed)
        counts = _counts([distinct[index] for index in sample])
        frequencies = np.bincount(counts.indices, minlength=BUCKETS)
        frequencies[0] = 0
        buckets = np.flatnonzero(frequencies > 1)
        weights = 1 + np.log(len(sample) / np.maximum(frequencies, 2))
        weights[0] = 0
        vocabulary = Vocabulary(distinct, of_rows, buckets, weights)

        weighed = vocabulary.weighed(counts)
        topics = np.zeros((len(buckets), TOPICS))
        if found := min(TOPICS, *weighed.shape):
            _, strengths, axes = randomized_svd(weighed, found, n_iter=3, random_state=seed)
            topics[:, :found] = axes.T * (strengths > 1e-6)
        vocabularies.append(vocabulary)
        tables.append(np.column_stack([weights**2, vocabulary.table(topics)]))
        vectors.append(weighed @ topics)
    arrays = _summaries(vectors)
    arrays["table"] = np.array(tables, np.float32)
    return FittedWords(Part("words", arrays), vocabularies)


def _summaries(vectors: Sequence[Floats]) -> dict[str, Any]:
    """From the (texts, numbers) of each feature. The range takes in 0, which is the vector of a blank."""
    return {
        "typical": np.array([own.mean(axis=0) for own in vectors]),
        "low": np.array([own.min(axis=0, initial=0) for own in vectors]),
        "high": np.array([own.max(axis=0, initial=0) for own in vectors]),
    }


def _distinct_texts(feature: Feature, entries: Floats, cells: Texts) -> tuple[list[str], Integers]:
    if feature.type.is_coded:
        codes, of_rows = np.unique(np.append(np.fmax(entries, -1), -1), return_inverse=True)
        return ["", *(feature.categories[int(code)] for code in codes[1:])], of_rows[:-1]
    index_of_text = {"": 0}
    texts = ("" if is_blank else as_text(cell) for cell, is_blank in zip(cells, np.isnan(entries), strict=True))
    of_rows = np.array([index_of_text.setdefault(text, len(index_of_text)) for text in texts])
    return list(index_of_text), of_rows


def _sample(texts: list[str], seed: int) -> Integers:
    order = np.random.default_rng(seed).permutation(len(texts))
    lengths = np.array([min(len(text), READ_CHARACTERS) + 2 for text in texts])
    return order[lengths[order].cumsum() <= _SAMPLE_CHARACTERS]


def _counts(texts: Sequence[str]) -> Any:
    """The sparse (texts, all buckets)."""
    pieces = []
    for block in blocks(texts):
        buckets, starts = ngrams(texts[block])
        rows = (np.ones(len(buckets)), buckets, np.append(starts, len(buckets)))
        counts = sparse.csr_array(rows, (len(starts), BUCKETS))
        counts.sum_duplicates()
        pieces.append(counts)
    return sparse.vstack(pieces, "csr")
