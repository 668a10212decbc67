"""Linear regression, exactly or by gradient descent; and logistic regression for classes."""

import warnings
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from rowcast.models.arrays import Floats
from rowcast.models.errors import RecipeError
from rowcast.models.parts import Part
from rowcast.models.record import Record
from rowcast.training.fitters.base import Fitted, Fitter, Losses, Task
from rowcast.training.fitters.scaler import fit_scaler

_NEVER = -30.0  # The logit of a class that has no rows.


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
        encoder, x = fit_scaler(task, self.unscaled)
        # theta is (1 + inputs, outputs): the intercept, and then the weights.
        losses: Losses = []
        if task.values is not None:
            theta, losses = self._least_squares(x, task.values)
        elif self.descent:
            raise RecipeError("`descent` is for a numeric target; leave it out to predict classes.")
        else:
            theta = _logistic(x, task)
        arrays = {"intercept": theta[0], "weights": theta[1:]}
        return Fitted(Part(self.kind, arrays, parts={"encoder": encoder}), losses)

    def _least_squares(self, x: Floats, y: Floats) -> tuple[Floats, Losses]:
        x = np.column_stack([np.ones(len(x)), x])
        if self.descent:
            theta, losses = self.descent.run(x, y)
            return theta[:, None], losses
        # With this cut-off, inputs that are collinear up to rounding share their weight, as one-hot inputs do.
        solution, *_ = np.linalg.lstsq(x, y, rcond=1e-10)
        return solution.astype(np.float64)[:, None], []


def _half_mse(errors: Floats) -> float:
    return float(np.mean(errors**2) / 2)


def _logistic(x: Floats, task: Task) -> Floats:
    theta = np.zeros((1 + x.shape[1], len(task.labels)))
    present = np.unique(task.y)
    theta[0] = _NEVER
    theta[0, present] = 0
    if len(present) > 1:
        # A fit that has not converged shows in the held-out scores, which say more than the warning would.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fit = LogisticRegression(max_iter=1000).fit(x, task.y)
        # With two classes, scikit-learn gives only the second one's logit.
        fitted_classes = present[1:] if len(present) == 2 else present
        theta[:, fitted_classes] = np.vstack([fit.intercept_, fit.coef_.T])
    return theta
