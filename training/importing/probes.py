"""Finds out by trying what an ONNX file does not declare: which blanks a model takes, and how long it needs."""

import timeit
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rowcast.models.arrays import UNSEEN, Floats, Texts
from rowcast.models.columns.column import Feature
from rowcast.models.errors import RefusedError
from rowcast.models.predictors.imported import Imported
from rowcast.models.predictors.onnx_session import OnnxError

ROWS = 32

# What a blank category is called in the models of scikit-learn: by an imputer, and by an encoder that has seen one.
_BLANK_TEXTS = ("", "nan", "None")
_NO_CATEGORY = "\N{SNOWMAN} no such category"
_COST_A_SECOND = 30e9  # In the multiply-adds that the server counts work in.
_SLOW_CALL_SECONDS = 0.001
_LOOP_SECONDS = 0.005  # Enough to keep it off the event loop.


class Probe:
    """Some of the held-out rows, to be run with one thing changed."""

    def __init__(self, predictor: Imported, outputs: list[str], x: Floats, texts: Texts | None) -> None:
        self._predictor = predictor
        self._outputs = outputs
        self._x = x[:ROWS]
        self._texts = None if texts is None else texts[:ROWS]

    def results(self, rows: slice = slice(None)) -> list[Any]:
        """Raises OnnxError."""
        return self._run(self._predictor, self._x[rows], None if self._texts is None else self._texts[rows])

    def takes_blank(self, index: int, twin: Imported | None) -> bool:
        """A `twin` is the model with blanks going another way, wherever the file has lost which way is right."""
        x = self._x.copy()
        x[:, index] = np.nan
        own, *others = (self._numbers(each, x, self._texts) for each in (self._predictor, twin) if each)
        return own is not None and all(other is not None and np.array_equal(own, other) for other in others)

    def blank_text(self, index: int) -> str | None:
        """The text that the model has for a blank category. If it has none, it is one that it takes as unknown."""
        unknown = self._with_category(index, _NO_CATEGORY)
        for text in _BLANK_TEXTS:
            own = self._with_category(index, text)
            if own is not None and (unknown is None or not np.array_equal(own, unknown)):
                return text
        return None if unknown is None else ""

    def only_categories(self, index: int, candidates: Iterable[str]) -> list[str] | None:
        """The candidates that the model takes, if it fails on an unknown category."""
        if self._with_category(index, _NO_CATEGORY) is not None:
            return None
        return [text for text in candidates if text and self._with_category(index, text) is not None]

    def _with_category(self, index: int, text: str) -> Floats | None:
        assert self._texts is not None
        x = self._x.copy()
        texts = self._texts.copy()
        x[:, index] = UNSEEN
        texts[:, self._predictor.with_words.index(index)] = text
        return self._numbers(self._predictor, x, texts)

    def require_rows_apart(self) -> None:
        """Requests from different callers share a call, so one's rows must not move another's answers."""
        together = _flat([result[-1:] for result in self.results()])
        alone = _flat(self.results(slice(-1, None)))
        if together.shape != alone.shape or not np.allclose(together, alone, rtol=1e-3, atol=1e-4):
            raise RefusedError(
                "The model answers a row differently alone and among others, or differently each time. "
                "In torch, call model.eval() before you export it."
            )

    def cost(self, may_loop: bool) -> int:
        """A row's work. A model that is slow to call at all, or may be for some values, is charged that for each."""
        alone = _fastest(lambda: self.results(slice(1)))
        each = _fastest(self.results) / len(self._x)
        if may_loop:
            alone = max(alone, _LOOP_SECONDS)
        return round(_COST_A_SECOND * (alone if alone > _SLOW_CALL_SECONDS else each))

    def _run(self, predictor: Imported, x: Floats, texts: Texts | None) -> list[Any]:
        x, informed = predictor.knowing(x, texts)
        return informed.raw(x, self._outputs)

    def _numbers(self, predictor: Imported, x: Floats, texts: Texts | None) -> Floats | None:
        try:
            numbers = _flat(self._run(predictor, x, texts))
        except OnnxError:
            return None
        return numbers if np.isfinite(numbers).all() else None


def with_blanks_known(
    features: tuple[Feature, ...], probe: Probe, twin: Imported | None
) -> tuple[list[bool], dict[str, str]]:
    """Whether each feature may be blank, and the texts that stand for blanks."""
    takes = []
    blank_texts = {}
    for index, feature in enumerate(features):
        if feature.type.is_coded:
            text = probe.blank_text(index)
            takes.append(text is not None)
            if text:
                blank_texts[feature.name] = text
        else:
            takes.append(probe.takes_blank(index, twin))
    return takes, blank_texts


def _flat(results: list[Any]) -> Floats:
    """All the numbers in a model's outputs. Labels are left out, since one can turn on a last digit."""
    pieces = [[list(row.values()) for row in result] if isinstance(result[0], dict) else result for result in results]
    numbers = [np.ravel(piece) for piece in pieces if np.asarray(piece).dtype.kind == "f"]
    return np.concatenate([np.zeros(0), *numbers])


def _fastest(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=1, repeat=3))
