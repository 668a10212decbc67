"""Linear regression, exactly or by gradient descent; and logistic regression for classes."""

import warnings
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from rowcast.models.arrays import Floats
from rowcast.models.encoders.levels import with_unknown
from rowcast.models.errors import RecipeError
from rowcast.models.parts import Part
from rowcast.models.record import Record
from rowcast.training.fitters.base import Fitted, Fitter, Losses, Task
from rowcast.training.fitters.effects import fit_effects, level_marks
from rowcast.training.fitters.levels import FittedLevels, fit_levels
from rowcast.training.fitters.scaler import fit_scaler

_NEVER = -30.0  # The logit of a class that has no rows.
_PENALTY_CLASSES = 5  # So many of the commonest classes settle the penalties for all.
_LARGEST_EFFECT = 2.0  # In logits, the most that a level is expected to have before its rows are seen.


class Descent(Record):
    """Full-batch gradient descent from zeros, until a step lowers half the MSE by at most `tolerance`."""

    rate: PositiveFloat
    tolerance: PositiveFloat = 1e-9
    max_steps: PositiveInt = 100_000

    def run(self, x: Floats, y: Floats) -> tuple[Floats, Losses]:
        theta = np.zeros(x.shape[1])
        errors = -y
        first_loss = loss = _half_mse(errors)
        losses = [(0, loss)]
        for step in range(1, self.max_steps + 1):
            theta = theta - self.rate * (x.T @ errors) / len(y)
            errors = x @ theta - y
            previous_loss = loss
            loss = _half_mse(errors)
            losses.append((step, loss))
            gain = previous_loss - loss
            # Rounding alone can raise the loss a little. The test is negated so that NaN fails it too.
            if not gain >= -1e-12 * first_loss:
                raise RecipeError(f"Gradient descent diverged at step {step}. Lower its rate, {self.rate:g}.")
            if gain <= self.tolerance:
                return theta, losses
        raise RecipeError(f"Gradient descent had not converged after {self.max_steps:,} steps. Raise its rate.")


class LinearFitter(Fitter):
    kind: Literal["linear"]
    descent: Descent | None = None
    unscaled: tuple[str, ...] = ()

    def fit(self, task: Task) -> Fitted:
        encoder, scaled = fit_scaler(task, self.unscaled)
        numbers = np.column_stack([np.ones(len(scaled)), scaled])
        levels = fit_levels(task)
        # theta is (1 + inputs + levels, outputs): the intercept, the weights, and then the effects.
        losses: Losses = []
        if task.values is None:
            if self.descent:
                raise RecipeError("`descent` is for a numeric target; leave it out to predict classes.")
            theta = _logistic(numbers, levels, task)
        elif self.descent:
            x = sparse.hstack([numbers, level_marks(levels)], "csr") if levels else numbers
            solution, losses = self.descent.run(x, task.values)
            theta = solution[:, None]
        else:
            theta = _least_squares(numbers, levels, task.values)

        width = numbers.shape[1]
        arrays = {"intercept": theta[0], "weights": theta[1:width]}
        parts = {"encoder": encoder}
        if levels:
            arrays["effects"] = with_unknown(theta[width:], 0)
            parts["levels"] = levels.part
        return Fitted(Part(self.kind, arrays, parts=parts), losses)


def _half_mse(errors: Floats) -> float:
    return float(np.mean(errors**2) / 2)


def _least_squares(numbers: Floats, levels: FittedLevels | None, y: Floats) -> Floats:
    effects = np.zeros((0, 1))
    if levels:
        effects, _, _ = fit_effects(numbers, levels, y[:, None])
        y = y - level_marks(levels) @ effects[:, 0]
    # With this cut-off, inputs that are collinear up to rounding share their weight.
    weights, *_ = np.linalg.lstsq(numbers, y, rcond=1e-10)
    return np.vstack([weights[:, None], effects])


def _logistic(numbers: Floats, levels: FittedLevels | None, task: Task) -> Floats:
    x: Any = numbers[:, 1:]
    scales = np.ones(x.shape[1])
    if levels:
        # scikit-learn has one penalty for all inputs, so each level's own is put into the scale of its mark.
        _, penalties, variance = fit_effects(numbers, levels, task.targets(_PENALTY_CLASSES))
        level_scales = 1 / np.sqrt(np.maximum(penalties * variance, _LARGEST_EFFECT**-2))
        x = sparse.hstack([sparse.csr_array(x), level_marks(levels) * level_scales], "csr")
        scales = np.concatenate([scales, level_scales])

    theta = np.zeros((1 + x.shape[1], len(task.labels)))
    present = np.unique(task.y)
    theta[0] = _NEVER
    theta[0, present] = 0
    if len(present) > 1 and x.shape[1]:
        # A fit that has not converged shows in the held-out scores, which say more than the warning would.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fit = LogisticRegression(max_iter=1000).fit(x, task.y)
        # With two classes, scikit-learn gives only the second one's logit.
        fitted_classes = present[1:] if len(present) == 2 else present
        theta[:, fitted_classes] = np.vstack([fit.intercept_, (fit.coef_ * scales).T])
    return theta
