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


class Skeleton:
    """That of a valid `row` of numbers and nulls, with no colon in its keys. `gap` stands between two rows."""

    def __init__(self, row: bytes, gap: bytes) -> None:
        self._gap = gap
        self._text = _VALUE.sub(rb"\g<colon>", row)
        self._width = row.count(b":")
        after_colon = row.partition(b":")[2]
        self._offset = 1 + len(after_colon) - len(after_colon.lstrip())  # From a colon to its value.

    def flat_array(self, rows: bytes) -> memoryview:
        """The text of one array of all the rows' values. If that is valid JSON, so were the rows.

        Raises:
            ValueError: Some row has another skeleton.
        """
        is_colon = np.frombuffer(rows, np.uint8) == ord(":")
        for letters in (b"", _LETTERS):
            is_value = self._find_values(rows, is_colon, letters)
            # A stray number passes here. It gets no comma in the array, and so makes that invalid.
            values_after_colons = np.count_nonzero(is_colon[: -self._offset] & is_value[self._offset :])
            if self._is_all_else(rows, is_value, letters, count=int(values_after_colons) // self._width):
                return _as_array(rows, is_colon, is_value).data
        raise ValueError("The rows differ in more than their values.")

    def _find_values(self, rows: bytes, is_colon: Mask, letters: bytes) -> Mask:
        text = np.frombuffer(rows, np.uint8)
        is_value = text - np.uint8(_NUMERALS[0]) < len(_NUMERALS)  # A lower byte wraps round to a high one.
        for letter in letters:
            is_value |= text == letter
        # Keys may hold the same characters. Each pass drops the first of every run that no colon leads to.
        offset = self._offset
        for _ in range(_longest_run(self._text, letters)):
            is_value[offset:] &= is_value[offset - 1 : -1] | is_colon[:-offset]
        return is_value

    def _is_all_else(self, rows: bytes, is_value: Mask, letters: bytes, count: int) -> bool:
        """Whether the rows, without their values, are the skeleton `count` times over."""
        expected = (self._text + self._gap) * count
        size = len(expected) - len(self._gap)
        if len(rows) - np.count_nonzero(is_value) != size:
            return False
        if _longest_run(self._text, letters):
            zeroed = np.frombuffer(rows, np.uint8) * (~is_value).view(np.uint8)
            rest = zeroed.tobytes().translate(None, b"\0")
        else:
            rest = rows.translate(None, _NUMERALS + letters)
        return len(rest) == size and expected.startswith(rest)


@lru_cache(maxsize=16)
def _longest_run(skeleton: bytes, letters: bytes) -> int:
    """The most characters in a row that a key shares with values, as `sales_2024` does four."""
    runs = re.findall(b"[%b]+" % (_NUMERALS + letters), skeleton)
    return min(max(map(len, runs), default=0), _MOST_PASSES)


def _as_array(rows: bytes, is_colon: Mask, is_value: Mask) -> NDArray[np.uint8]:
    """The values where they stand, with a comma for each colon and spaces for the rest. It uses up the masks."""
    first_colon = is_colon.argmax()
    commas = is_colon.view(np.uint8)
    commas *= ord(",")
    array = is_value.view(np.uint8)
    array *= np.frombuffer(rows, np.uint8)
    array |= commas
    array |= ord(" ")  # Of the values this changes only E, to e.
    array[first_colon] = ord("[")
    array[-1] = ord("]")
    return array
