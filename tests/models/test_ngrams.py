"""The hashed pieces of a text."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rowcast.models.encoders.ngrams import BUCKETS, ngrams


def pieces(text):
    return ngrams([text])[0].tolist()


def test_the_hashes_never_change():
    """Stored versions keep their numbers by these."""
    assert pieces("Oak é") == [0, 3616, 7769, 12571, 9225, 9046, 8829, 3200, 1765, 15062, 3159, 10851, 4421]


def test_a_text_has_its_runs_of_characters_its_words_and_their_pairs():
    # " red oak " has 7 runs of three characters and 6 of four, and every text begins with bucket 0.
    assert len(pieces("red oak")) == 1 + 7 + 6 + 2 + 1
    assert pieces("  RED, oak!") == pieces("red oak") != pieces("oak red")
    assert pieces("Cafe\u0301\u2019s") == pieces("café's")
    assert set(pieces("oak")) < set(pieces("red oak"))


@given(st.lists(st.text(max_size=20), min_size=1, max_size=5))
def test_a_texts_pieces_do_not_depend_on_its_batch_mates(texts):
    buckets, starts = ngrams(texts)
    assert [own.tolist() for own in np.split(buckets, starts[1:])] == list(map(pieces, texts))
    assert buckets.min() >= 0 and buckets.max() < BUCKETS
