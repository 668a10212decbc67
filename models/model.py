"""A version in memory: it checks a matrix of rows, and answers it by any of its strategies."""

import sys
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rowcast.models.answer import Answer, Coded, Explanation, Keyed, field_name, names_where, no_names
from rowcast.models.arrays import Floats, Integers, Texts
from rowcast.models.columns.checks import Checks, all_pass, failing_rows, seen_bounds
from rowcast.models.columns.column import with_words
from rowcast.models.columns.matcher import Matcher
from rowcast.models.columns.names import suggestion
from rowcast.models.decision import Decision, is_probability
from rowcast.models.device import CPU, Device
from rowcast.models.encoders.filler import Filler, typical_row
from rowcast.models.encoders.words import Words
from rowcast.models.errors import InvalidInputError, Problem
from rowcast.models.interval import HalfWidth
from rowcast.models.manifest import USUAL_THRESHOLD, Manifest
from rowcast.models.parts import Part
from rowcast.models.predictors import build_predictors
from rowcast.models.predictors.base import Outputs
from rowcast.models.predictors.imported import Imported
from rowcast.models.runner import Runner
from rowcast.models.shapley import Shapley

# What it costs to move a row and each of its features through memory, counted as multiply-adds.
_ROW_COST = 500
_FEATURE_COST = 100
_WORDS_COST = 20_000
_NO_ROWS = np.zeros(0, np.int64)


class Model:
    """One version of a model, ready to predict. It never changes, so threads may share it.

    Args:
        name: The model's name in its store.
        version: The version's number, or 0 if it has not been published.
        manifest: Its features, target and strategies.
        parts: What was fitted for each strategy.
        gpu: Where large batches are run. All others run on the CPU.
    """

    def __init__(
        self,
        name: str,
        version: int,
        manifest: Manifest,
        parts: dict[str, Part],
        gpu: Device | None = None,
    ) -> None:
        self.name = name
        self.version = version
        self.manifest = manifest
        self.parts = parts

        self.features = manifest.features
        self.names = tuple(feature.name for feature in self.features)
        self.takes_numbers_as_sent = all(feature.type.takes_numbers_as_sent for feature in self.features)
        self.matcher = Matcher(self.features)
        self.checks = Checks(self.features)
        self._seen = Checks(self.features, [seen_bounds(feature) for feature in self.features])
        self.fill = Filler.of_new_blanks(self.features)
        self.typical = typical_row(self.features)
        self._lists_blanks = any(feature.optional or not feature.literal for feature in self.features)

        self.with_words = with_words(self.features)
        found = {strategy: part.find("words") for strategy, part in parts.items()}
        self._words = {strategy: Words(part, self.features) for strategy, part in found.items() if part}
        self._shapleys: dict[str, Shapley] = {}

        self.predictors = build_predictors(manifest, parts, CPU)
        self.runners = {strategy: Runner(predictor) for strategy, predictor in self.predictors.items()}
        if gpu and not manifest.is_imported:
            self._use_gpu(gpu)

        self.target = target = manifest.target
        self._classes = target.classes
        self._floored = _limiter(np.maximum, target.minimum)
        self._capped = _limiter(np.minimum, target.maximum)
        self._half_widths = {
            name: HalfWidth(strategy.interval, self.features)
            for name, strategy in manifest.strategies.items()
            if strategy.interval
        }
        self.decision = None
        if manifest.positive is not None:
            self.decision = Decision(self._classes.index(manifest.positive), manifest.threshold)
        # An imported model chooses its own class, even at a tie, until someone names a threshold.
        is_own_choice = manifest.is_imported and manifest.threshold == USUAL_THRESHOLD
        self.usual_decision = None if is_own_choice else self.decision

        self.target_field = field_name(target.name, self.names, self._classes)
        self.class_field = field_name((target.label or target).name, self.names, self._classes)
        self._low_field = f"{self.target_field}_low"
        self._high_field = f"{self.target_field}_high"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process, such as one of joblib's or Dask's, gets the plain data and builds the rest for its CPU."""
        return Model, (self.name, self.version, self.manifest, self.parts)

    def strategy(self, name: str | None) -> str:
        """The strategy that a caller means: the default for None. An unknown name raises InvalidInputError."""
        if name is None:
            return self.manifest.default_strategy
        if name not in self.predictors:
            message = f"{self.name} version {self.version} has the strategies {', '.join(self.predictors)}."
            hint = suggestion(name, self.predictors)
            raise InvalidInputError([Problem(message + hint, "enum", column="strategy", part="query")])
        return name

    def check_threshold(self, strategy: str, threshold: float | None) -> None:
        """Raises InvalidInputError unless the strategy can answer by this threshold."""
        if threshold is None:
            return
        if not is_probability(threshold):
            message = "Must be a probability from 0 to 1, such as 0.2."
        elif len(self._classes) != 2 or not self.target.type.is_coded:
            message = f"A threshold is for a model of two classes, and {self.name} is none."
        elif self.decision is None:
            message = f"{self.name} version {self.version} has no positive class. Train it again to give it one."
        elif "log_loss" not in self.manifest.strategies[strategy].scores:
            message = f"The strategy {strategy} gives no probabilities to hold against a threshold."
        else:
            return
        raise InvalidInputError([Problem(message, column="threshold", part="query")])

    def predict(
        self,
        x: Floats,
        strategy: str,
        explain: bool = False,
        texts: Texts | None = None,
        threshold: float | None = None,
    ) -> Answer:
        """Checks the rows, fills their blanks, and predicts them.

        Args:
            x: (rows, features), as each feature's `type.parse` gives entries. It is not changed.
            strategy: A name that `Model.strategy` has returned.
            explain: Whether to add each feature's contribution, where the strategy gives a number to explain.
            texts: The values of the features that have words. Without them, a text counts as a typical one.
            threshold: One that `Model.check_threshold` has passed, in place of the version's own.

        Returns:
            The answer's fields in order, each a column with an entry for each row.

        Raises:
            InvalidInputError: Some value is not allowed. Its problems name the rows and features.
        """
        if x.shape[1:] != (len(self.names),):
            # Without this, numpy would broadcast a single column into a plausible answer.
            raise ValueError(f"Expected {len(self.names)} columns, got an array of shape {x.shape}")
        x = np.asfortranarray(x)  # numpy is several times quicker down long columns than along short rows.
        rows, unusual, out_of_range, blanks = self._screen(x)
        filled = self.fill(x) if len(blanks.values) > 1 else x
        runner = self.runners[strategy]
        if self.with_words:
            filled, runner = self._with_texts(filled, strategy, texts)
        outputs = runner.run(filled)
        if self.decision and threshold is not None:
            outputs = Decision(self.decision.positive, threshold).applied_to(outputs)
        elif self.usual_decision:
            outputs = self.usual_decision.applied_to(outputs)

        answer: Answer = {}
        if "value" in outputs:
            value = self.bounded(outputs["value"])
            answer[self.target_field] = value
            if strategy in self._half_widths:
                answer[self._low_field], answer[self._high_field] = self._interval(strategy, value, rows, unusual)
        if "class" in outputs:
            answer[self.class_field] = Coded(outputs["class"], self._classes)
        if "probabilities" in outputs:
            answer["probabilities"] = Keyed("probability", self._classes, outputs["probabilities"])
        if "rule" in outputs:
            answer["rule"] = Coded(outputs["rule"], self.predictors[strategy].rules)
        answer["out_of_range"] = out_of_range
        if self._lists_blanks:
            answer["imputed"] = blanks
        if explain and "value" in outputs:
            answer["explanation"] = self._explain_value(filled, strategy, runner, outputs["value"])
        elif explain and "probabilities" in outputs:
            answer["explanation"] = self._explain_class(filled, strategy, runner, outputs["class"])
        return answer

    def prepared(self, x: Floats, strategy: str, texts: Texts | None = None) -> Floats:
        """Checked rows as the strategy's predictor takes them: with new blanks filled, and texts as numbers."""
        return self.ready(x, strategy, texts)[0]

    def ready(self, x: Floats, strategy: str, texts: Texts | None) -> tuple[Floats, Runner]:
        """The `prepared` rows, and the runner that understands them."""
        return self._with_texts(self.fill(x), strategy, texts)

    def run(self, x: Floats, strategy: str, texts: Texts | None = None) -> Outputs:
        """For checked rows, what `predict` would answer, under the names of a predictor's outputs."""
        prepared, runner = self.ready(x, strategy, texts)
        outputs = runner.run(prepared)
        if "value" in outputs:
            outputs["value"] = self.bounded(outputs["value"])
        if strategy in self._half_widths:
            rows = failing_rows(self._seen.allowed(x))
            outputs["low"], outputs["high"] = self._interval(strategy, outputs["value"], rows, x[rows])
        return self.usual_decision.applied_to(outputs) if self.usual_decision else outputs

    def rows_without_gpu(self, strategy: str, explain: bool) -> int:
        """The most rows that `predict` is sure to answer by the CPU alone."""
        predictions_per_row = self._shapley(strategy).steps if explain else 1
        smallest_for_gpu = min(self.runners[strategy].gpu_min_rows, sys.maxsize)
        return int(smallest_for_gpu - 1) // predictions_per_row

    def bounded(self, value: Floats) -> Floats:
        """The numbers, kept within what the target can be."""
        return self._capped(self._floored(value))

    def work(self, strategy: str, explain: bool) -> int:
        """Roughly the multiply-adds that a row takes."""
        once = self.predictors[strategy].cost + _ROW_COST + _FEATURE_COST * len(self.names)
        once += _WORDS_COST * len(self.with_words)
        return once * self._shapley(strategy).steps if explain else once

    def _with_texts(self, x: Floats, strategy: str, texts: Texts | None) -> tuple[Floats, Runner]:
        if strategy in self._words:
            return self._words[strategy](x, texts), self.runners[strategy]
        predictor = self.predictors[strategy]
        if isinstance(predictor, Imported):
            x, informed = predictor.knowing(x, texts)
            return x, Runner(informed)
        return x, self.runners[strategy]

    def _use_gpu(self, gpu: Device) -> None:
        try:
            for strategy, predictor in build_predictors(self.manifest, self.parts, gpu).items():
                self.runners[strategy].use_gpu(gpu, predictor, self.prepared(self.typical, strategy))
        except Exception as error:
            gpu.on_failure(error)

    def _interval(self, strategy: str, value: Floats, rows: Integers, unusual: Floats) -> tuple[Floats, Floats]:
        half_width = self._half_widths[strategy](value, rows, unusual)
        return self._floored(value - half_width), self._capped(value + half_width)

    def _screen(self, x: Floats) -> tuple[Integers, Floats, Coded, Coded]:
        """Refuses impossible values.

        Returns:
            The positions and entries of the unusual rows; and for every row, the features that are out of range,
            and those that are blank.
        """
        seen = self._seen.allowed(x)
        if all_pass(seen):
            none = no_names(len(x))
            return _NO_ROWS, self.typical[:0], none, none
        # What training saw is allowed, so only the other rows need the second check.
        rows = failing_rows(seen)
        unusual = _rows_of(x, rows)
        if not all_pass(self.checks.allowed(unusual)):
            raise InvalidInputError(self.checks.problems(x))
        blank = np.isnan(unusual)
        beyond = ~(_rows_of(seen, rows) | blank)
        out_of_range = names_where(len(x), rows, beyond, self.names)
        return rows, unusual, out_of_range, names_where(len(x), rows, blank, self.names)

    def _shapley(self, strategy: str) -> Shapley:
        if strategy not in self._shapleys:
            background = self.prepared(np.array(self.manifest.background), strategy)
            words = self._words.get(strategy)
            self._shapleys[strategy] = Shapley(background, words.owners if words else np.arange(len(self.names)))
        return self._shapleys[strategy]

    def _explain_class(self, x: Floats, strategy: str, runner: Runner, classes: Any) -> Explanation:
        def probabilities(points: Floats) -> Any:
            return runner.run(points)["probabilities"]

        positive = None
        if self.decision:
            classes = np.full(len(x), self.decision.positive)
            positive = Coded(classes, self._classes)
        base, contributions = self._shapley(strategy).explain(probabilities, x, classes)
        return Explanation(base, Keyed("contribution", self.names, contributions), positive)

    def _explain_value(self, x: Floats, strategy: str, runner: Runner, value: Floats) -> Explanation:
        def values(points: Floats) -> Any:
            return runner.run(points)["value"]

        base, contributions = self._shapley(strategy).explain(values, x, np.zeros(len(x), np.int64))

        # Where a bound has stopped the prediction, the contributions shrink alike so that they still add up to it.
        change = value - base
        bounded_base = self.bounded(base)
        bounded_change = self.bounded(value) - bounded_base
        stopped = (change != bounded_change) & (change != 0)
        shrinkage = bounded_change[stopped] / change[stopped]
        contributions[stopped] *= shrinkage[:, None]
        return Explanation(bounded_base, Keyed("contribution", self.names, contributions))


def _rows_of[Matrix: NDArray[Any]](matrix: Matrix, rows: Integers) -> Matrix:
    """`matrix[rows]` for a matrix in Fortran order. It keeps that order, and is several times quicker."""
    return cast(Matrix, matrix.T.take(rows, axis=1).T)


def _limiter(apply: np.ufunc, limit: float | None) -> Callable[[Floats], Floats]:
    """A function that holds numbers to the limit, if there is one."""
    if limit is None:
        return np.asarray
    as_array = np.array(limit)  # numpy would convert a float at every call.
    return lambda value: apply(value, as_array)
