"""A version in memory: checks a matrix of rows, and answers it by any of its strategies."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from rowcast.models.answer import Answer, Coded, Explanation, Keyed, names_where, no_names
from rowcast.models.columns.checks import Checks, all_pass, failing_rows, seen_bounds
from rowcast.models.columns.column import Floats
from rowcast.models.columns.names import Matcher, suggestion
from rowcast.models.device import CPU, Device
from rowcast.models.errors import InvalidInputError, Problem
from rowcast.models.interval import HalfWidth
from rowcast.models.manifest import Manifest
from rowcast.models.predictors import KINDS
from rowcast.models.predictors.base import Context, Outputs, Parts, Predictor
from rowcast.models.shapley import Shapley

_LIGHT_COST = 200  # Up to here a predictor has so little to hold that larger blocks are quicker.
_ROW_COST, _FEATURE_COST = 500, 100  # Moving numbers about, in multiply-adds: it is bound by memory.
_RESERVED = ("probabilities", "rule", "out_of_range", "imputed", "explanation", "explanation_base")


def _bound(apply: np.ufunc, limit: float | None) -> Callable[[Floats], Floats]:
    array = np.array(limit)
    return np.asarray if limit is None else lambda value: apply(value, array)


class Model:
    def __init__(
        self, name: str, version: int, manifest: Manifest, parts: dict[str, Parts], gpu: Device | None = None
    ) -> None:
        self.name, self.version, self.manifest, self.parts, self.gpu = name, version, manifest, parts, gpu
        self.features, self.target = features, target = manifest.features, manifest.target
        self.names = tuple(feature.name for feature in features)
        self.checks, self.matcher = Checks(features), Matcher(features)
        self.predictors = self._build(CPU)
        self._gpu_predictors = self._build(gpu) if gpu else {}
        self.typical = np.array([[feature.typical for feature in features]])
        self._seen = Checks(features, list(map(seen_bounds, features)))
        self._imputes = any(feature.optional for feature in features)
        self._classes = target.classes
        self._floored, self._capped = _bound(np.maximum, target.minimum), _bound(np.minimum, target.maximum)
        self._half_widths = {name: HalfWidth(s.interval) for name, s in manifest.strategies.items() if s.interval}
        self.target_field = self._field(target.name)
        self._low_field, self._high_field = f"{self.target_field}_low", f"{self.target_field}_high"
        self.class_field = self._field(target.label.name) if target.label else self.target_field

    def _build(self, device: Device) -> dict[str, Predictor]:
        context = Context(self.features, self.target.classes, device)
        return {name: KINDS[s.kind](self.parts[name], context) for name, s in self.manifest.strategies.items()}

    def _field(self, name: str) -> str:
        """The answer's name for a predicted column."""
        taken = (*_RESERVED, *(f"contribution_{feature}" for feature in self.names))
        taken += tuple(f"probability_{label}" for label in self._classes)
        return f"predicted_{name}" if name in taken else name

    def strategy(self, name: str | None) -> str:
        """The strategy that a caller means."""
        if name is None:
            return self.manifest.default_strategy
        if name not in self.predictors:
            message = f"{self.name} version {self.version} has the strategies {', '.join(self.predictors)}."
            hint = suggestion(name, self.predictors)
            raise InvalidInputError([Problem(message + hint, "enum", column="strategy", part="query")])
        return name

    def predict(self, x: Floats, strategy: str, explain: bool = False) -> Answer:
        if x.shape[1:] != (len(self.names),):  # numpy would broadcast one column into a plausible answer.
            raise ValueError(f"Expected {len(self.names)} columns, got an array of shape {x.shape}")
        x = np.asfortranarray(x)  # numpy is several times quicker down long columns than along short rows.
        out_of_range = self._screen(x)
        if self._imputes:
            blank = np.isnan(x)
            x = np.where(blank, self.typical, x)
        outputs = self.run(x, strategy)

        answer: Answer = {}
        if "value" in outputs:
            value = answer[self.target_field] = self.bounded(outputs["value"])
            if strategy in self._half_widths:
                half_width = self._half_widths[strategy](value)
                answer[self._low_field] = self._floored(value - half_width)
                answer[self._high_field] = self._capped(value + half_width)
        if "class" in outputs:
            answer[self.class_field] = Coded(outputs["class"], self._classes)
        if "probabilities" in outputs:
            answer["probabilities"] = Keyed("probability", self._classes, outputs["probabilities"])
        if "rule" in outputs:
            answer["rule"] = Coded(outputs["rule"], self.predictors[strategy].rules)
        answer["out_of_range"] = out_of_range
        if self._imputes:
            rows = failing_rows(~blank)
            answer["imputed"] = names_where(len(x), rows, blank[rows], self.names)
        if explain and ("value" in outputs or "probabilities" in outputs):
            answer["explanation"] = self._explain(x, strategy, outputs)
        return answer

    def _screen(self, x: Floats) -> Coded:
        """Refuses impossible values, and names the unusual ones. What training saw needs no second look."""
        seen = self._seen.allowed(x)
        if all_pass(seen):
            return no_names(len(x))
        rows = failing_rows(seen)
        if not all_pass(self.checks.allowed(x.T.take(rows, axis=1).T)):
            raise InvalidInputError(problem for _, _, problem in self.checks.problems(x, self.checks.allowed(x)))
        return names_where(len(x), rows, ~seen[rows], self.names)

    def work(self, strategy: str, explain: bool) -> int:
        """Roughly the multiply-adds that a row takes."""
        once = self.predictors[strategy].cost + _ROW_COST + _FEATURE_COST * len(self.names)
        return once * self._shapley.steps if explain else once

    def run(self, x: Floats, strategy: str) -> Outputs:
        """The predictor's bare outputs for rows without blanks, from the device that suits their number."""
        on_gpu = self.gpu if self.gpu and len(x) >= self.gpu.min_rows else None
        device, predictor = on_gpu or CPU, (self._gpu_predictors if on_gpu else self.predictors)[strategy]
        size = device.block_rows * (1 if predictor.cost > _LIGHT_COST else 64)
        if not on_gpu and len(x) <= size:
            return predictor.predict(x)
        blocks = [predictor.predict(device.put(x[start : start + size])) for start in range(0, len(x) or 1, size)]
        return {name: np.concatenate([device.get(block[name]) for block in blocks]) for name in blocks[0]}

    def bounded(self, value: Floats) -> Floats:
        """The numbers, kept within what the target can be."""
        return self._capped(self._floored(value))

    @cached_property
    def _shapley(self) -> Shapley:
        return Shapley(np.array(self.manifest.background))

    def _explain(self, x: Floats, strategy: str, outputs: Outputs) -> Explanation:
        key = "value" if "value" in outputs else "probabilities"
        output = np.zeros(len(x), np.int64) if key == "value" else outputs["class"]
        base, contributions = self._shapley.explain(lambda points: self.run(points, strategy)[key], x, output)
        if key == "value":
            # Where a bound stopped the prediction, the contributions shrink alike to reach it.
            raw, value = outputs["value"], self.bounded(outputs["value"])
            unbounded = raw - base
            base = self.bounded(base)
            stopped = (unbounded != value - base) & (unbounded != 0)
            contributions[stopped] *= ((value - base)[stopped] / unbounded[stopped])[:, None]
        return Explanation(base, Keyed("contribution", self.names, contributions))
