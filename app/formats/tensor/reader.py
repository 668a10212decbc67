"""Reads an Open Inference Protocol request, with the binary tensor extension, as a matrix."""

from collections.abc import Iterable
from functools import cache
from itertools import chain

import numpy as np

from rowcast.app.formats.base import Rows, too_many_rows
from rowcast.app.formats.tensor.request import Input, options, parse_request
from rowcast.app.formats.tensor.values import Values, read_floats, read_values
from rowcast.models.arrays import Floats
from rowcast.models.columns.column import Feature
from rowcast.models.errors import InvalidInputError
from rowcast.models.model import Model

Layout = dict[int, slice]  # For the position of each input that is needed, the features that it holds.


class TensorReader:
    def __init__(self, model: Model, max_rows: int, as_sent: tuple[int, ...] = ()) -> None:
        self._model = model
        self._max_rows = max_rows
        self._as_sent = as_sent
        self._needed_as_sent = {*model.with_words, *as_sent}
        self._takes_floats = model.takes_numbers_as_sent and not as_sent

    def read(self, body: bytes, json_length: int | None = None) -> Rows:
        """`json_length` is where the JSON ends, if binary tensors follow it."""
        features = self._model.features
        view = memoryview(body)
        position = len(body) if json_length is None else json_length
        request = parse_request(view[:position])
        count, layout = self._layout(request.inputs)
        if count > self._max_rows:
            raise too_many_rows(self._max_rows)
        # Each value takes a byte at least. This comes before any memory is taken on the word of a shape.
        if count * len(features) > len(body):
            raise InvalidInputError("The inputs' shapes declare more values than the body holds.")

        raws = _binary_parts(request.inputs, view[position:])
        inputs = request.inputs
        request.inputs = []  # They refer to the body, which can then be freed.
        chosen = options(request.parameters)

        if self._takes_floats and len(inputs) == 1 and (floats := read_floats(inputs[0], raws[0])) is not None:
            # This is the order that the model wants, so one copy serves for both the type and the order.
            x = np.array(floats.reshape(count, len(features)), np.float64, order="F")
            return Rows(x, count, options=chosen, request=request)

        x = np.empty((count, len(features)))
        as_sent = np.full(x.shape if self._needed_as_sent else 0, None)
        for index, columns in sorted(layout.items()):
            pieces: Iterable[Values] = read_values(inputs[index], raws[index])
            if self._needed_as_sent.intersection(range(len(features))[columns]):
                pieces = list(pieces)
                values = chain.from_iterable(piece if isinstance(piece, list) else piece.tolist() for piece in pieces)
                as_sent[:, columns] = np.array(list(values), object).reshape(x[:, columns].shape)
            _fill(x[:, columns].reshape(-1, copy=False), pieces, features[columns])
        if not self._needed_as_sent:
            return Rows(x, count, options=chosen, request=request)
        sent = as_sent[:, self._as_sent].ravel().tolist()
        return Rows(x, count, options=chosen, request=request, texts=as_sent[:, self._model.with_words], sent=sent)

    def _layout(self, inputs: list[Input]) -> tuple[int, Layout]:
        """The number of rows, and where the features are: in one matrix, or each in a tensor of its name."""
        names = self._model.names
        if len(inputs) == 1 and (len(names) > 1 or len(inputs[0].shape) == 2):
            (matrix,) = inputs
            if len(matrix.shape) != 2 or matrix.shape[1] != len(names):
                raise matrix.error(f"must have the shape [rows, {len(names)}], for: {', '.join(names)}")
            return matrix.shape[0], {0: slice(None)}

        positions, problems = self._model.matcher.match([tensor.name for tensor in inputs])
        if problems:
            raise InvalidInputError(problems)
        first_shape = inputs[positions[0]].shape
        count = first_shape[0] if first_shape else 1
        layout = {}
        for column, position in enumerate(positions):
            tensor = inputs[position]
            if tensor.shape not in ([count], [count, 1]):
                raise tensor.error(f"must have the shape [{count}] or [{count}, 1], as the first feature")
            layout[position] = slice(column, column + 1)
        return count, layout


def _binary_parts(inputs: list[Input], rest: memoryview) -> list[memoryview | None]:
    """For each input, its share of what follows the JSON, if it has one."""
    parts: list[memoryview | None] = []
    for tensor in inputs:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is not None and size > len(rest):
            raise tensor.error("has a binary_data_size that runs past the end of the body")
        parts.append(None if size is None else rest[:size])
        rest = rest[size or 0 :]
    if len(rest):
        raise InvalidInputError("The body has bytes that no input's binary_data_size accounts for.")
    return parts


def _fill(entries: Floats, pieces: Iterable[Values], features: tuple[Feature, ...]) -> None:
    """Turns a tensor's values into `entries`, which run row after row. `features` are the tensor's columns."""
    width = len(features)
    start = 0
    for values in pieces:
        block = entries[start : start + len(values)]
        is_array = isinstance(values, np.ndarray)
        if is_array:
            block[:] = values
        for index, feature in enumerate(features):
            if is_array and feature.type.takes_numbers_as_sent:
                continue
            # A piece may begin in the middle of a row.
            own = slice((index - start) % width, None, width)
            if isinstance(values, list):
                block[own] = list(map(cache(feature.type.parse), values[own]))
            elif values.dtype.kind in "iu" and not feature.type.is_measure:
                # As floats, long codes would lose their last digits.
                block[own] = list(map(cache(feature.type.parse), values[own].tolist()))
            else:
                block[own] = feature.type.parse_numbers(block[own])
        start += len(values)
