"""Linear regression, and logistic regression for classes. With `bends`, each number's line may bend."""

import warnings
from typing import Any, Literal

import numpy as np
import sklearn
from pydantic import NonNegativeInt
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from rowcast.models.arrays import Floats, Integers
from rowcast.models.encoders.levels import with_unknown
from rowcast.models.errors import RecipeError
from rowcast.models.parts import Part
from rowcast.training.encoders.inputs import FittedInputs, Sort
from rowcast.training.encoders.scaler import Input, bounded_line, fit_scaler, stretches
from rowcast.training.fitters.base import NEVER, Fitted, Fitter, Losses, Task
from rowcast.training.fitters.descent import Descent
from rowcast.training.fitters.ridge import Penalised, fit_ridge

_MOST_ENTRIES = 25_000_000  # Of the matrix of inputs. A table that would have more is sampled.
_ROWS_PER_FREE_WEIGHT = 5  # With fewer, least squares would fit the noise, so all weights get a penalty.
_PENALTY_CLASSES = 3  # So many of the commonest classes settle the penalties for all.
_LARGEST_EFFECT = 4.0  # In logits, the most that an input is expected to have before its rows are seen.


class LinearFitter(Fitter):
    kind: Literal["linear"]
    descent: Descent | None = None
    unscaled: tuple[str, ...] = ()
    bends: NonNegativeInt = 0

    def fit(self, task: Task) -> Fitted:
        if unknown := set(self.unscaled) - {feature.name for feature in task.features}:
            raise RecipeError(f"`unscaled` names {', '.join(sorted(unknown))}, which the recipe has no feature for.")
        fitted = task.inputs
        lines = [self._line(task, source) for source in fitted.of_sort(Sort.FEATURE)]
        bends = (
            list(stretches(fitted.numbers, fitted.of_sort(Sort.FEATURE, Sort.CALENDAR), self.bends))
            if self.bends
            else []
        )
        vocabularies = fitted.words.vocabularies if fitted.words else []
        entries = len(task.features) + len(bends) + sum(vocabulary.pieces_per_row for vocabulary in vocabularies)
        rows = task.some_rows(int(_MOST_ENTRIES / entries))

        encoder, x = fit_scaler(fitted.numbers[:, rows], [*lines, *bends])
        is_wide = not self.descent and len(x) < _ROWS_PER_FREE_WEIGHT * len(lines)
        free_count = 0 if is_wide else len(lines)
        free = np.column_stack([np.ones(len(x)), x[:, :free_count]])
        words = [vocabulary.matrix(rows) for vocabulary in vocabularies]
        dense = [x[:, free_count : len(lines)], x[:, len(lines) :]]
        penalised = _penalised(dense, fitted, rows, words)
        theta, losses = self._solve(free, penalised, task, rows)

        # theta has a row for the intercept, then for each input, each level, and each bucket of each text.
        level_count = len(fitted.levels.owner) if fitted.levels else 0
        ends = np.cumsum([1, x.shape[1], level_count, *(matrix.shape[1] for matrix in words)])
        intercept, weights, effects, *word_weights = np.split(theta, ends[:-1])
        arrays = {"intercept": intercept[0], "weights": weights}
        parts = {"encoder": encoder, **fitted.parts}
        if fitted.levels:
            arrays["effects"] = with_unknown(effects, 0)
        if fitted.words:
            outputs = [matrix @ own for matrix, own in zip(words, word_weights, strict=True)]
            parts["words"] = fitted.words.with_outputs(word_weights, outputs).part
        return Fitted(Part(self.kind, arrays, parts=parts), losses)

    def _line(self, task: Task, source: int) -> Input:
        if not self.bends:
            return task.feature_input(source, scale=0 if task.features[source].name in self.unscaled else None)
        return bounded_line(task.inputs.numbers, source)

    def _solve(
        self, free: Floats, penalised: Penalised | None, task: Task, rows: Integers | slice
    ) -> tuple[Floats, Losses]:
        if task.values is None:
            if self.descent:
                raise RecipeError("`descent` is for a numeric target; leave it out to predict classes.")
            return _logistic(free, penalised, task, rows), []
        y = task.values[rows]
        if self.descent:
            solution, losses = self.descent.run(
                sparse.hstack([free, penalised.matrix], "csr") if penalised else free, y
            )
            return solution[:, None], losses
        others = np.zeros((0, 1))
        if penalised:
            others = fit_ridge(free, penalised, y[:, None]).weights
            y = y - penalised.matrix @ others[:, 0]
        # With this cut-off, inputs that are collinear up to rounding share their weight.
        weights, *_ = np.linalg.lstsq(free, y, rcond=1e-10)
        return np.vstack([weights[:, None], others]), []


def _penalised(dense: list[Floats], fitted: FittedInputs, rows: Integers | slice, words: list[Any]) -> Penalised | None:
    """Each of the `dense` matrices is a group, as is each looked-up column and each text."""
    blocks = [(sparse.csr_array(matrix), np.zeros(matrix.shape[1], np.int64), True) for matrix in dense]
    if levels := fitted.levels:
        of_rows = levels.of_rows[:, rows]
        starts = np.arange(0, of_rows.size + 1, len(of_rows))
        shape = (of_rows.shape[1], len(levels.owner) + 1)
        marks = sparse.csr_array((np.ones(of_rows.size), of_rows.T.ravel(), starts), shape)
        blocks.append((marks[:, :-1], levels.owner, False))
    blocks += [(matrix, np.zeros(matrix.shape[1], np.int64), True) for matrix in words]
    blocks = [block for block in blocks if len(block[1])]
    if not blocks:
        return None
    groups: list[Integers] = []
    for _, own, _ in blocks:
        groups.append(own + (groups[-1][-1] + 1 if groups else 0))
    overlaps = np.concatenate([np.full(len(own), overlap) for _, own, overlap in blocks])
    return Penalised(sparse.hstack([matrix for matrix, _, _ in blocks], "csr"), np.concatenate(groups), overlaps)


def _logistic(free: Floats, penalised: Penalised | None, task: Task, rows: Integers | slice) -> Floats:
    x: Any = free[:, 1:]
    y = task.y[rows]
    scales = np.ones(x.shape[1])
    if penalised:
        # scikit-learn has one penalty for all inputs, so each one's own is put into its scale.
        ridge = fit_ridge(free, penalised, task.targets(_PENALTY_CLASSES)[rows], exactly=False)
        own_scales = 1 / np.sqrt(np.maximum(ridge.penalties * ridge.variance, _LARGEST_EFFECT**-2))
        x = sparse.hstack([sparse.csr_array(x), penalised.matrix @ sparse.diags_array(own_scales)], "csr")
        scales = np.concatenate([scales, own_scales])

    theta = np.zeros((1 + x.shape[1], len(task.labels)))
    present = np.unique(y)
    theta[0] = NEVER
    theta[0, present] = 0
    if len(present) > 1 and x.shape[1]:
        # A fit that has not converged shows in the held-out scores, which say more than the warning would.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fit = sklearn.linear_model.LogisticRegression(max_iter=100 if penalised else 1000).fit(x, y)
        # With two classes, scikit-learn gives only the second one's logit.
        fitted_classes = present[1:] if len(present) == 2 else present
        theta[:, fitted_classes] = np.vstack([fit.intercept_, (fit.coef_ * scales).T])
    return theta
