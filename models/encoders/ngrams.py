"""Cuts texts into hashed pieces: runs of three and four characters, words, and pairs of words.

Versions keep numbers by these hashes, so they must never change.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rowcast.models.arrays import Integers

BUCKETS = 2**14
READ_CHARACTERS = 2000  # The rest of a longer text counts only by its length.

_WORD = re.compile(r"[^\s!-/:-@\[-`{-~\u2010-\u2027]+")  # Anything but spaces and common punctuation.
_STEP = np.uint32(16_777_619)
_SCRAMBLE = np.uint32(2_654_435_761)
_SPACE = ord(" ")


def ngrams(texts: Sequence[str]) -> tuple[Integers, Integers]:
    """The buckets of all the texts' pieces, one text after another, and where each text's begin.

    Every text has bucket 0 as its first piece, so that none is without any.
    """
    folded = (unicodedata.normalize("NFC", text[:READ_CHARACTERS]).casefold() for text in texts)
    padded = [f" {' '.join(_WORD.findall(text))} " for text in folded]
    lengths = np.array([len(text) for text in padded])
    ends = lengths.cumsum()
    codes = np.frombuffer(f"{''.join(padded)}   ".encode("utf-32-le", "surrogatepass"), np.uint32)
    count = len(codes) - 3
    left = ends.repeat(lengths) - np.arange(count)  # The characters from each one to the end of its text.

    # Each position may begin one piece of each sort.
    hashes = np.zeros((count, 5), np.uint32)
    begins = np.zeros((count, 5), np.bool_)
    firsts = ends - lengths
    begins[firsts, 0] = True
    twos = codes[:count] * _STEP + codes[1 : count + 1]
    hashes[:, 1] = threes = twos * _STEP + codes[2 : count + 2]
    hashes[:, 2] = threes * _STEP + codes[3:]
    begins[:, 1] = left >= 3
    begins[:, 2] = left >= 4

    # A word's hash is the sum over its pairs of characters, from the space before it to the space after it.
    spaces = (codes[:count] == _SPACE).nonzero()[0]
    words = np.add.reduceat(_scrambled(twos), spaces, dtype=np.uint32)
    is_word = left[spaces] >= 3
    hashes[spaces, 3] = words
    begins[spaces, 3] = is_word
    hashes[spaces[:-1], 4] = words[:-1] * _STEP + words[1:]
    begins[spaces[:-1], 4] = is_word[:-1] & is_word[1:]

    pieces = begins.ravel().nonzero()[0]
    buckets = (_scrambled(hashes.ravel()[pieces]) % (BUCKETS - 1) + 1).astype(np.int64)
    starts = pieces.searchsorted(5 * firsts)
    buckets[starts] = 0
    return buckets, starts


def _scrambled(hashes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    mixed = hashes * _SCRAMBLE
    mixed ^= mixed >> 15
    return mixed * _SCRAMBLE
