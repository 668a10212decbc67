"""Python's dicts as the JSON that the server reads."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rowcast.models.errors import InvalidInputError

Row = Mapping[str, Any]
Prediction = dict[str, Any]


def to_json(rows: Row | Sequence[Row]) -> bytes:
    plain = _plain_row(rows) if isinstance(rows, Mapping) else [_plain_row(row) for row in rows]
    # Infinity is written as such, so that it is refused by name. msgspec would write null, which is a blank.
    return json.dumps(plain, default=str, separators=(",", ":")).encode()


def from_json(document: dict[str, Any]) -> Any:
    """The prediction or the list of predictions in an answer."""
    return document["prediction"] if "prediction" in document else document["predictions"]


def with_row_numbers(error: InvalidInputError, rows_before: int = 0) -> InvalidInputError:
    """The error with each problem's place in a list, counted from 1 as a table's rows are."""
    problems = []
    for problem in error.problems:
        if problem.row is not None:
            row = rows_before + problem.row
            problem = replace(problem, row=row, place=f"row {row + 1}")
        problems.append(problem)
    return InvalidInputError(problems)


def _plain_row(row: object) -> object:
    if not isinstance(row, Mapping):
        return row  # The reader refuses it, and says what a row must be.
    return {str(key): _plain_value(value) for key, value in row.items()}


def _plain_value(value: object) -> object:
    """numpy's scalars as Python's, and each library's blank as None."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")  # In nanoseconds it would become a number.
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return None if math.isnan(value) else value
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    return value
