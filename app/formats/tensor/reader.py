"""Reads an Open Inference Protocol request, with the binary tensor extension, as a matrix."""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from rowcast.app.formats.base import Rows, too_many_rows
from rowcast.app.formats.tensor.request import HEADER_LENGTH, Input, options, parse_request
from rowcast.app.formats.tensor.values import Values, read_values
from rowcast.app.settings import Settings
from rowcast.models.arrays import INVALID, Floats
from rowcast.models.columns.column import Feature
from rowcast.models.errors import InvalidInputError
from rowcast.models.model import Model


class TensorReader:
    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._max_rows = model, settings.max_rows

    def read(self, body: bytes, headers: Mapping[bytes, bytes]) -> Rows:
        declared = headers.get(HEADER_LENGTH, b"%d" % len(body))
        if not declared.isdigit() or len(declared) > 12 or (position := int(declared)) > len(body):
            raise InvalidInputError("Inference-Header-Content-Length must be the length of the JSON in the body.")
        view = memoryview(body)
        request = parse_request(view[:position])
        count, wanted = self._layout(request.inputs)
        if count * len(self._model.features) > len(body):  # Before memory is taken on the shape's word.
            raise InvalidInputError("The inputs' shapes declare more values than the body holds.")
        x = np.empty((count, len(self._model.features)))
        for index, tensor in enumerate(request.inputs):
            size = tensor.parameters.binary_data_size if tensor.parameters else None
            raw = None if size is None else view[position : position + size]
            if (position := position + (size or 0)) > len(body):
                raise tensor.error("has a binary_data_size that runs past the end of the body")
            if columns := wanted.get(index):
                pieces = read_values(tensor, raw)
                _fill(x[:, columns].reshape(-1, copy=False), pieces, self._model.features[columns])
        if position != len(body):
            raise InvalidInputError("The body has bytes that no input's binary_data_size accounts for.")
        request.inputs = []  # They refer to the body, which can now be freed.
        return Rows(x, count, options=options(request.parameters), request=request)

    def _layout(self, inputs: list[Input]) -> tuple[int, dict[int, slice]]:
        """The number of rows, and for each input that is needed, the columns that it fills."""
        names = self._model.names
        if len(inputs) == 1 and (len(names) > 1 or len(inputs[0].shape) == 2):
            if len(inputs[0].shape) != 2 or inputs[0].shape[1] != len(names):
                raise inputs[0].error(f"must have the shape [rows, {len(names)}], for: {', '.join(names)}")
            count, wanted = inputs[0].shape[0], {0: slice(None)}
        else:
            positions, problems = self._model.matcher.match([tensor.name for tensor in inputs])
            if problems:
                raise InvalidInputError(problems)
            count = (inputs[positions[0]].shape or [1])[0]
            for position in positions:
                if inputs[position].shape not in ([count], [count, 1]):
                    raise inputs[position].error(f"must have the shape [{count}] or [{count}, 1], as the first feature")
            wanted = {position: slice(column, column + 1) for column, position in enumerate(positions)}
        if count > self._max_rows:
            raise too_many_rows(self._max_rows)
        return count, wanted


def _fill(entries: Floats, pieces: Iterator[Values], features: tuple[Feature, ...]) -> None:
    """Turns a tensor's values into matrix entries; `features` are its columns."""
    start, width = 0, len(features)
    for values in pieces:
        block = entries[start : start + len(values)]
        if isinstance(values, np.ndarray):
            block[:] = values
            np.copyto(block, INVALID, where=np.isnan(block))  # In the matrix, NaN would mean a blank.
        for index, feature in enumerate(features):
            if isinstance(values, list) or feature.kind == "category":
                own = slice((index - start) % width, None, width)
                cells = values[own] if isinstance(values, list) else block[own].tolist()
                block[own] = list(map(cache(feature.type.parse), cells))
        start += len(values)
