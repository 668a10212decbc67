"""Turns texts into numbers, on the CPU, before a predictor gets its rows."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from rowcast.models.arrays import UNSEEN, Floats, Integers, Texts
from rowcast.models.columns.column import Feature, with_words
from rowcast.models.columns.spellings import LONGEST_VALUE
from rowcast.models.columns.text import as_text
from rowcast.models.encoders.ngrams import BUCKETS, READ_CHARACTERS, ngrams
from rowcast.models.parts import Part

TOPICS = 16
_RECENT = 2000
_BLOCK_CHARACTERS = 50_000


class Words:
    """Widens rows by a vector for each feature that has words: text, and categories that are also text.

    A vector is the sum of its text's pieces' vectors, over the text's TF-IDF norm. Its first TOPICS numbers are
    components of the training texts, and any others are what the text adds to a linear model's outputs.

    Its part's arrays are:
        table: (features with words, buckets, 1 + numbers), where the first is the square of the piece's weight.
        typical: (features with words, numbers), which stands in where there is a length but no text.
        low, high: (features with words, numbers), the range of training's vectors. Others are held to it, since a
            text that repeats a telling word would otherwise get an answer far beyond any that training saw.

    Attributes:
        owners: For each column of the widened rows, the feature that it belongs to.
    """

    def __init__(self, part: Part, features: Sequence[Feature]) -> None:
        self._table = part.arrays["table"].reshape(-1, part.arrays["table"].shape[2])
        self._typical = part.arrays["typical"]
        self._low = part.arrays["low"]
        self._high = part.arrays["high"]
        self._width = len(features)
        sources = with_words(features)
        self._sources = np.array(sources)
        self.owners = np.array([*range(len(features)), *sources * self._typical.shape[1]])

        # Known categories are worked out once. Before each feature's comes a vector of zeros, for its other values.
        labels = [["", *features[source].categories] for source in sources]
        sizes = [len(own) for own in labels]
        self._known = self._embed([*chain(*labels)], np.repeat(np.arange(len(sources)), sizes)).T.copy()
        self._first = (np.cumsum(sizes) - sizes + 1.0)[:, None]
        self._last_code = np.array(sizes)[:, None] - 2.0
        self._recent: dict[tuple[str, int], Floats] = {}
        # A category needs its words where it is unseen, and a text wherever it is not blank.
        self._sign = np.array([[-1.0 if features[source].type.is_coded else 1.0] for source in sources])

    def __call__(self, x: Floats, texts: Texts | None) -> Floats:
        """The rows' features, then the first number of each vector, then the second of each, and so on."""
        entries = x.T[self._sources]
        codes = np.minimum(np.fmax(entries, UNSEEN), self._last_code) + self._first
        vectors = self._known.take(codes.astype(np.int64), axis=1)  # (numbers, features with words, rows)
        positions, rows = (entries * self._sign > 0).nonzero()
        if len(rows):
            if texts is None:
                vectors[:, positions, rows] = self._typical[positions].T
            else:
                vectors[:, positions, rows] = self._vectors(texts[rows, positions].tolist(), positions).T
        return np.concatenate([x.T, vectors.reshape(len(self.owners) - self._width, len(x))]).T

    def _vectors(self, cells: list[object], positions: Integers) -> Floats:
        """(cells, numbers). Each text is worked out once, and a new category is kept, since it tends to come again."""
        keys = list(zip(map(as_text, cells), positions.tolist(), strict=True))
        vectors: dict[tuple[str, int], Any] = {key: self._recent.get(key) for key in keys}
        if new := [key for key, vector in vectors.items() if vector is None]:
            texts, new_positions = zip(*new, strict=True)
            vectors |= zip(new, self._embed(texts, np.array(new_positions)), strict=True)
            if len(self._recent) >= _RECENT:
                self._recent.clear()
            for text, position in new[:_RECENT]:
                if self._sign[position] < 0 and len(text) <= LONGEST_VALUE:
                    self._recent[text, position] = vectors[text, position].copy()
        return np.array([vectors[key] for key in keys])

    def _embed(self, texts: Sequence[str], positions: Integers) -> Floats:
        """(texts, numbers). `positions` says which of the features with words each text is from."""
        vectors = np.empty((len(texts), self._typical.shape[1]))
        for block in blocks(texts):
            buckets, starts = ngrams(texts[block])
            text_of_piece = (buckets == 0).cumsum() - 1
            buckets += BUCKETS * positions[block][text_of_piece]
            sums = np.add.reduceat(self._table.take(buckets, axis=0), starts)
            vectors[block] = sums[:, 1:] / np.sqrt(np.maximum(sums[:, :1], 1e-12))
        return vectors.clip(self._low[positions], self._high[positions])


def blocks(texts: Sequence[str]) -> Iterator[slice]:
    """So few texts at a time that their pieces take little memory."""
    start = 0
    characters = 0
    for stop, text in enumerate(texts, 1):
        characters += min(len(text), READ_CHARACTERS) + 2
        if characters >= _BLOCK_CHARACTERS or stop == len(texts):
            yield slice(start, stop)
            start = stop
            characters = 0
