"""Writes predictions as JSON objects."""

import io
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np

from rowcast.app.formats.base import BLOCK_ROWS, Rows
from rowcast.app.http.replies import JSON, Headers, Reply
from rowcast.models.answer import Answer, Coded, Explanation, Keyed
from rowcast.models.columns.names import beside
from rowcast.models.model import Model

_FLAT = (np.ndarray, Coded)
_encode = msgspec.json.Encoder().encode


@lru_cache(maxsize=256)
def _struct(names: tuple[str, ...]) -> Any:
    """Makes objects with these keys, in a third of the time that dicts take."""
    if not all(name.isprintable() and not {'"', "\\"} & set(name) for name in names):  # msgspec refuses these.
        return lambda *values: dict(zip(names, values, strict=True))
    rename = {f"f{i}": name for i, name in enumerate(names)}
    return msgspec.defstruct("Object", list(rename), rename=rename, gc=False)


def _objects(column: Keyed | Explanation) -> Iterable[Any]:
    if isinstance(column, Explanation):
        return map(_struct(("base", "contributions")), column.base.tolist(), _objects(column.contributions))
    make, numbers = _struct(column.keys), column.numbers
    if len(numbers) <= BLOCK_ROWS:
        return map(make, *numbers.T.tolist())
    starts = range(0, len(numbers), BLOCK_ROWS)
    return chain.from_iterable(map(make, *numbers[start : start + BLOCK_ROWS].T.tolist()) for start in starts)


def _many(opening: bytes, predictions: Iterator[Any], count: int) -> bytes:
    if count <= BLOCK_ROWS:
        return b'%s,"predictions":%s}' % (opening, _encode([*islice(predictions, count)]))
    body = io.BytesIO()  # It hands over its bytes without a copy.
    for start in range(0, count, BLOCK_ROWS):
        body.write(b"," if start else b'%s,"predictions":[' % opening)
        body.write(_encode([*islice(predictions, min(BLOCK_ROWS, count - start))])[1:-1])
    body.write(b"]}")
    return body.getvalue()


class JsonWriter:
    def __init__(self, model: Model) -> None:
        self._openings = {
            strategy: _encode({"model": model.name, "version": model.version, "strategy": strategy})[:-1]
            for strategy in model.predictors
        }

    def write(self, answer: Answer, requests: list[Rows], strategy: str, headers: Headers) -> list[Reply]:
        opening, headers = self._openings[strategy], (JSON, *headers)
        names = tuple(answer)
        columns = [column.tolist() if isinstance(column, _FLAT) else _objects(column) for column in answer.values()]
        if kept := requests[0].kept:  # The requests of a batch share their URL, so all keep the same columns.
            cells = ([cell for rows in requests for cell in (rows.kept or {})[name]] for name in kept)
            inputs = beside(zip(kept, cells, strict=True), names)
            names, columns = (*inputs, *names), [*inputs.values(), *columns]
        predictions = map(_struct(names), *columns)
        return [
            Reply(
                200,
                headers,
                b'%s,"prediction":%s}' % (opening, _encode(next(predictions)))
                if rows.single
                else _many(opening, predictions, rows.count),
            )
            for rows in requests
        ]
