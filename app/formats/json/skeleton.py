"""A JSON row without its values, such as `{"age": , "rooms": }`, and how to take the values out of many such rows."""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rowcast.models.arrays import Mask

_NUMERALS = b"-./0123456789"  # They are neighbours in ASCII, and enough for most values.
_LETTERS = b"+eEnul"  # For exponents and nulls.
_VALUE = re.compile(rb"(?P<colon>:\s*)[-+.\w]+")
_MOST_PASSES = 12  # A key that needs more is not told from the values, so its rows are turned down.

Bytes = NDArray[np.uint8]


class Skeleton:
    """That of a valid `row` of numbers and nulls, with no colon in its keys. `gap` stands between two rows."""

    def __init__(self, row: bytes, gap: bytes) -> None:
        self._gap = gap
        self._text = _VALUE.sub(rb"\g<colon>", row)
        after_colon = row.partition(b":")[2]
        self._offset = 1 + len(after_colon) - len(after_colon.lstrip())  # From a colon to its value.

    def flat_array(self, rows: bytes) -> tuple[memoryview, int]:
        """The text of one array of all the rows' values, and the number of rows.

        The rows are valid JSON if the array is, and has a value for each key of each row.

        Raises:
            ValueError: Some row has another skeleton.
        """
        text = np.frombuffer(rows, np.uint8)
        is_colon = text == ord(":")
        for letters in (b"", _LETTERS):
            is_value = self._find_values(text, is_colon, letters)
            if count := self._count_rows(rows, is_value, letters):
                return self._as_array(text, is_colon, is_value).data, count
        raise ValueError("The rows differ in more than their values.")

    def _find_values(self, text: Bytes, is_colon: Mask, letters: bytes) -> Mask:
        above_first = text - np.uint8(_NUMERALS[0])  # A lower byte wraps round to a high one.
        is_value = np.less(above_first, len(_NUMERALS), out=above_first.view(np.bool_))
        for letter in letters:
            is_value |= text == letter
        # Keys may hold the same characters. Each pass drops the first of every run that no colon leads to.
        offset = self._offset
        for _ in range(_longest_run(self._text, letters)):
            is_value[offset:] &= is_value[offset - 1 : -1] | is_colon[:-offset]
        return is_value

    def _count_rows(self, rows: bytes, is_value: Mask, letters: bytes) -> int:
        """How many times the skeleton is left once the values are taken out, or 0 if anything else is."""
        size = len(rows) - int(np.count_nonzero(is_value))
        period = self._text + self._gap
        count, left_over = divmod(size + len(self._gap), len(period))
        if left_over:
            return 0
        if _longest_run(self._text, letters):
            zeroed = np.frombuffer(rows, np.uint8) * (~is_value).view(np.uint8)
            rest = zeroed.tobytes().translate(None, b"\0")
        else:
            rest = rows.translate(None, _NUMERALS + letters)
        return count if len(rest) == size and (period * count).startswith(rest) else 0

    def _as_array(self, text: Bytes, is_colon: Mask, is_value: Mask) -> Bytes:
        """The values where they stand, with a comma for each colon and spaces for the rest. It uses up the masks."""
        # A value that is not right after a colon gets no comma or bracket, which makes the array invalid.
        is_colon[: -self._offset] &= is_value[self._offset :]
        first_colon = is_colon.argmax()
        commas = is_colon.view(np.uint8)
        commas *= ord(",")
        array = is_value.view(np.uint8)
        array *= text
        array |= commas
        array |= ord(" ")  # Of the values this changes only E, to e.
        array[first_colon] = ord("[")
        array[-1] = ord("]")
        return array


@lru_cache(maxsize=16)
def _longest_run(skeleton: bytes, letters: bytes) -> int:
    """The most characters in a row that a key shares with values, as `sales_2024` does four."""
    runs = re.findall(b"[%b]+" % (_NUMERALS + letters), skeleton)
    return min(max(map(len, runs), default=0), _MOST_PASSES)
