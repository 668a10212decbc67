"""A model that was made elsewhere, and is run by ONNX Runtime."""

import copy
from collections.abc import Iterable
from operator import itemgetter
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from rowcast.models.arrays import UNSEEN, Floats, Texts
from rowcast.models.columns.column import with_words
from rowcast.models.columns.text import as_text
from rowcast.models.errors import InvalidInputError, Problem
from rowcast.models.frozen import Frozen
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context, Outputs, Predictor
from rowcast.models.predictors.onnx_session import INPUT_TYPES, OnnxError, Session

KIND = "onnx"


class Input(Frozen):
    """One of the model's inputs. If it has no `features`, the model ignores it, and it is fed zeros."""

    name: str
    type: str
    is_flat: bool  # Its shape is (rows,), and not (rows, features).
    features: tuple[int, ...]


class Wiring(Frozen):
    """How rows go into the model, and how its outputs are read.

    Attributes:
        numbers: The output that holds the predicted numbers, or the classes' scores.
        meaning: What that holds. With one column for two classes, it is of the second.
        label: The output that holds the predicted labels.
        labels: The model's own label for each class.
        spellings: By feature, the texts that the model takes for no and yes.
        blank_texts: By feature, the text that the model takes for a blank, if it is not the empty one.
        padded: The model's own spelling of each category that it knows only with spaces in front.
        is_row_by_row: The model takes one row a call.
    """

    inputs: tuple[Input, ...]
    numbers: str | None = None
    meaning: Literal["value", "probabilities", "logits"] = "value"
    label: str | None = None
    labels: tuple[int | str, ...] = ()
    spellings: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 - pydantic copies defaults
    blank_texts: dict[str, str] = {}  # noqa: RUF012 - pydantic copies defaults
    padded: dict[str, str] = {}  # noqa: RUF012 - pydantic copies defaults
    is_row_by_row: bool = False
    cost: int = 0


def to_part(model: bytes, wiring: Wiring) -> Part:
    return Part(KIND, {"model": np.frombuffer(model, np.uint8)}, wiring.model_dump(mode="json"))


class Imported(Predictor):
    """Its part holds the ONNX file's bytes as the array `model`, and its `Wiring` as data. It runs on the CPU alone.

    A feature that goes in as text has codes for entries: those of its categories, and after them those that
    `knowing` has given to other texts.
    """

    def __init__(self, part: Part, context: Context, session: Session | None = None) -> None:
        self._session = session or Session(part.arrays["model"].tobytes())
        self._wiring = wiring = Wiring.model_validate(part.data)
        self._features = features = context.features
        self.with_words = with_words(features)
        self._inputs = [(each, INPUT_TYPES[each.type], list(each.features)) for each in wiring.inputs]
        self._outputs = [name for name in (wiring.numbers, wiring.label) if name]
        self._code_of_label = {label: code for code, label in enumerate(wiring.labels)}
        self._texts: dict[int, Texts] = {}
        for index, feature in enumerate(features):
            if feature.type.has_words or feature.name in wiring.spellings:
                texts = self._as_known(wiring.spellings.get(feature.name, feature.categories))
                # The text for a blank comes last, where the code -1 finds it.
                self._texts[index] = np.array([*texts, wiring.blank_texts.get(feature.name, "")], object)
        self.cost = wiring.cost

    def knowing(self, x: Floats, texts: Texts | None) -> tuple[Floats, Self]:
        """The rows with a code for each free text and unseen category, and a predictor that knows those codes."""
        informed = self
        for position, index in enumerate(self.with_words):
            entries = x[:, index]
            rows = np.flatnonzero(entries == UNSEEN if self._features[index].type.is_coded else entries >= 0)
            if not len(rows):
                continue
            if informed is self:
                informed = copy.copy(self)
                informed._texts = dict(self._texts)
                x = x.copy(order="F")
            if texts is None:
                x[rows, index] = np.nan  # A typical row has no text, and a blank means the same to every predictor.
                continue
            known = self._texts[index]
            new = [as_text(text).encode(errors="replace").decode() for text in texts[rows, position]]
            informed._texts[index] = np.array([*known[:-1], *self._as_known(new), known[-1]], object)
            x[rows, index] = len(known) - 1 + np.arange(len(rows))
        return x, informed

    def predict(self, x: Floats) -> Outputs:
        """Raises InvalidInputError for a row that the model fails on, or gives no finite answer to."""
        if not len(x):
            return {name: output[:0] for name, output in self.predict(self._typical()).items()}
        outputs = self._try(x)
        if outputs is None:
            raise InvalidInputError([self._blame(x)])
        return outputs

    def raw(self, x: Floats, outputs: list[str]) -> list[Any]:
        """The model's own outputs. It raises OnnxError."""
        if not self._wiring.is_row_by_row or len(x) == 1:
            return self._session.run(outputs, self._feeds(x))
        rows = [self._session.run(outputs, self._feeds(x[row : row + 1])) for row in range(len(x))]
        return [np.concatenate(pieces) for pieces in zip(*rows, strict=True)]

    def _as_known(self, texts: Iterable[str]) -> list[str]:
        return [self._wiring.padded.get(text, text) for text in texts]

    def _feeds(self, x: Floats) -> dict[str, NDArray[Any]]:
        feeds = {}
        values: NDArray[Any]
        for each, dtype, features in self._inputs:
            if not features:
                values = np.full((len(x), 1), "" if dtype is np.object_ else 0, dtype)
            elif dtype is np.object_:
                codes = np.fmax(x[:, features], -1).astype(np.int64)  # Of NaN and -1, fmax gives -1.
                values = np.empty(codes.shape, object)
                for column, index in enumerate(features):
                    values[:, column] = self._texts[index][codes[:, column]]
            else:
                values = np.ascontiguousarray(x[:, features], dtype)
            feeds[each.name] = values[:, 0] if each.is_flat else values
        return feeds

    def _try(self, x: Floats) -> Outputs | None:
        wiring = self._wiring
        try:
            results = self.raw(x, self._outputs)
        except OnnxError:
            return None
        outputs: Outputs = {}
        if wiring.numbers:
            numbers = as_matrix(results[0], wiring.labels)
            if not np.isfinite(numbers).all():
                return None
            if wiring.meaning == "value":
                return {"value": numbers[:, 0]}
            outputs["probabilities"] = _probabilities(numbers, are_logits=wiring.meaning == "logits")
            outputs["class"] = outputs["probabilities"].argmax(axis=1)
        if wiring.label:
            labels = results[-1].ravel().tolist()
            outputs["class"] = np.array(list(map(self._code_of_label.__getitem__, labels)), np.int64)
        return outputs

    def _blame(self, x: Floats) -> Problem:
        """Halves the rows down to the first that fails, and then looks for a value that it would do without."""
        start = 0
        end = len(x)
        while end - start > 1:
            middle = (start + end) // 2
            if self._try(x[start:middle]) is None:
                end = middle
            else:
                start = middle
        typical = self._typical()
        mended = x[start : start + 1].copy()
        for index, feature in enumerate(self._features):
            mended[0, index] = typical[0, index]
            if self._try(mended) is not None:
                why = "does not know this category" if feature.type.is_coded else "gives no answer for this value"
                return Problem(f"The imported model {why}.", row=start, column=feature.name)
        return Problem("The imported model gives no answer for this row.", row=start)

    def _typical(self) -> Floats:
        has_text = [feature.type.has_words and not feature.type.is_coded for feature in self._features]
        return np.where(has_text, np.nan, [[feature.typical for feature in self._features]])


def as_matrix(output: Any, labels: tuple[int | str, ...]) -> Floats:
    """(rows, columns). Classifiers often give a map from label to probability for each row."""
    if isinstance(output[0], dict):
        output = list(map(itemgetter(*labels), output))
    return np.asarray(output, np.float64).reshape(len(output), -1)


def _probabilities(numbers: Floats, are_logits: bool) -> Floats:
    if numbers.shape[1] == 1:
        numbers = np.hstack([np.zeros_like(numbers) if are_logits else 1 - numbers, numbers])
    if are_logits:
        numbers = np.exp(numbers - numbers.max(axis=1, keepdims=True))
        numbers /= numbers.sum(axis=1, keepdims=True)
    return numbers.clip(0, 1)  # Sums in float32 can end just outside.
