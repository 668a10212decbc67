"""Writes predictions as JSON objects."""

import io
from collections.abc import Buffer, Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np

from rowcast.app.formats.base import BLOCK_ROWS, Output, Rows, kept_in_batch
from rowcast.app.formats.json.spliced import can_splice, spliced
from rowcast.models.answer import Answer, Coded, Explanation, Keyed
from rowcast.models.columns.names import beside
from rowcast.models.model import Model

_FEWEST_SPLICED_ROWS = 500  # Fewer would not earn back what splicing takes to set up.
_FLAT = (np.ndarray, Coded)
_encode = msgspec.json.Encoder().encode


class JsonWriter:
    def __init__(self, model: Model) -> None:
        # For each strategy, the answer's text up to its predictions.
        self._openings = {}
        for strategy in model.predictors:
            envelope = {"model": model.name, "version": model.version, "strategy": strategy}
            self._openings[strategy] = _encode(envelope).removesuffix(b"}")

    def write(self, answer: Answer, requests: list[Rows], strategy: str) -> list[Output]:
        opening = self._openings[strategy]
        if all(map(_suits_splicing, requests)) and can_splice(answer):
            return _spliced_outputs(opening, answer, requests)

        names = tuple(answer)
        columns = [column.tolist() if isinstance(column, _FLAT) else _objects(column) for column in answer.values()]
        if requests[0].kept:
            inputs = beside(kept_in_batch(requests), names)
            names = (*inputs, *names)
            columns = [*inputs.values(), *columns]

        # Each request takes its own rows from this one iterator.
        predictions = map(_object_maker(names), *columns, strict=True)
        outputs = []
        for rows in requests:
            if rows.single:
                content = b'%s,"prediction":%s}' % (opening, _encode(next(predictions)))
                outputs.append(Output(content))
            else:
                content = _many(opening, partial(_next_objects, predictions), 0, rows.count)
                outputs.append(Output(content, skipped_rows=rows.skipped))
        return outputs


def _suits_splicing(rows: Rows) -> bool:
    return rows.count >= _FEWEST_SPLICED_ROWS and not rows.kept


def _spliced_outputs(opening: bytes, answer: Answer, requests: list[Rows]) -> list[Output]:
    outputs = []
    start = 0
    for rows in requests:
        content = _many(opening, partial(spliced, answer), start, start + rows.count)
        outputs.append(Output(content, skipped_rows=rows.skipped))
        start += rows.count
    return outputs


@lru_cache(maxsize=256)
def _object_maker(keys: tuple[str, ...]) -> Any:
    """A function from values to an object with these keys. A struct takes a third of the time of a dict."""
    if any(map(_needs_escapes, keys)):  # msgspec refuses such keys in a struct.
        return lambda *values: dict(zip(keys, values, strict=True))
    rename = {f"f{index}": key for index, key in enumerate(keys)}
    return msgspec.defstruct("Object", list(rename), rename=rename, gc=False)


def _needs_escapes(key: str) -> bool:
    return not key.isprintable() or '"' in key or "\\" in key


def _objects(column: Keyed | Explanation) -> Iterable[Any]:
    """An object for each row."""
    if isinstance(column, Explanation):
        fields = {"base": column.base.tolist(), "contributions": _objects(column.contributions)}
        if column.of_class is not None:
            fields["class"] = column.of_class.tolist()
        return map(_object_maker(tuple(fields)), *fields.values(), strict=True)
    make = _object_maker(column.keys)
    numbers = column.numbers
    if len(numbers) <= BLOCK_ROWS:
        return map(make, *numbers.T.tolist(), strict=True)
    blocks = (numbers[start : start + BLOCK_ROWS] for start in range(0, len(numbers), BLOCK_ROWS))
    return chain.from_iterable(map(make, *block.T.tolist(), strict=True) for block in blocks)


def _next_objects(predictions: Iterator[Any], rows: slice) -> list[Buffer]:
    """As many of the predictions as there are rows, with commas between them."""
    array = _encode(list(islice(predictions, rows.stop - rows.start)))
    return [memoryview(array)[1:-1]]


def _many(opening: bytes, objects: Callable[[slice], list[Buffer]], start: int, stop: int) -> bytes:
    """The answer that holds these rows' predictions. `objects` is asked for their text block by block, in order."""
    if stop - start <= BLOCK_ROWS:
        return b"".join([opening, b',"predictions":[', *objects(slice(start, stop)), b"]}"])
    content = io.BytesIO()  # Unlike a bytearray, it hands over its bytes without a copy.
    content.write(b'%s,"predictions":[' % opening)
    for first in range(start, stop, BLOCK_ROWS):
        if first > start:
            content.write(b",")
        content.writelines(objects(slice(first, min(first + BLOCK_ROWS, stop))))
    content.write(b"]}")
    return content.getvalue()
