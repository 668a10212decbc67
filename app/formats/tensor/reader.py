"""Reads an Open Inference Protocol request, with the binary tensor extension, as a matrix."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from rowcast.app.formats.base import Rows, too_many_rows
from rowcast.app.formats.tensor.request import Input, options, parse_request
from rowcast.app.formats.tensor.values import Values, read_values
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

        x = np.empty((count, len(features)))
        values_as_sent = np.full(x.shape, None) if self._needed_as_sent else None
        for index, tensor in enumerate(request.inputs):
            raw = None
            if tensor.parameters and tensor.parameters.binary_data_size is not None:
                start = position
                position += tensor.parameters.binary_data_size
                if position > len(body):
                    raise tensor.error("has a binary_data_size that runs past the end of the body")
                raw = view[start:position]
            if columns := layout.get(index):
                entries = x[:, columns].reshape(-1, copy=False)
                pieces: Iterable[Values] = read_values(tensor, raw)
                if values_as_sent is not None and self._needed_as_sent.intersection(range(len(features))[columns]):
                    pieces = list(pieces)
                    sent = [
                        value for piece in pieces for value in (piece if isinstance(piece, list) else piece.tolist())
                    ]
                    values_as_sent[:, columns] = np.array(sent, object).reshape(x[:, columns].shape)
                _fill(entries, pieces, features[columns])
        if position != len(body):
            raise InvalidInputError("The body has bytes that no input's binary_data_size accounts for.")
        request.inputs = []  # They refer to the body, which can now be freed.
        chosen = options(request.parameters)
        if values_as_sent is None:
            return Rows(x, count, options=chosen, request=request)
        texts = values_as_sent[:, self._model.with_words]
        sent = values_as_sent[:, self._as_sent].ravel().tolist()
        return Rows(x, count, options=chosen, request=request, texts=texts, sent=sent)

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
