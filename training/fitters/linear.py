"""Linear regression, exactly or by gradient descent; and logistic regression for classes."""

import warnings
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from rowcast.models.columns.column import Floats, Record
from rowcast.models.errors import RecipeError
from rowcast.training.fitters.base import Fitted, Fitter, Task
from rowcast.training.fitters.scaler import fit_scaler

_NEVER = -30.0  # The logit of a class that has no rows.


class Descent(Record):
    """Full-batch gradient descent from zeros, until a step lowers half the MSE by at most `tolerance`."""

    rate: PositiveFloat
    tolerance: PositiveFloat = 1e-9
    max_steps: PositiveInt = 100_000

    def run(self, x: Floats, y: Floats) -> tuple[Floats, list[tuple[int, float]]]:
        theta, errors = np.zeros(x.shape[1]), -y
        losses = [(0, float(np.mean(errors**2) / 2))]
        for step in range(1, self.max_steps + 1):
            theta = theta - self.rate * (x.T @ errors) / len(y)
            errors = x @ theta - y
            losses.append((step, float(np.mean(errors**2) / 2)))
            gain = losses[-2][1] - losses[-1][1]
            if not gain >= -1e-12 * losses[0][1]:  # A rise, beyond rounding.
                raise RecipeError(f"Gradient descent diverged at step {step}. Lower its rate, {self.rate:g}.")
            if gain <= self.tolerance:
                return theta, losses
        raise RecipeError(f"Gradient descent had not converged after {self.max_steps:,} steps. Raise its rate.")


class LinearFitter(Fitter):
    kind: Literal["linear"]
    descent: Descent | None = None
    unscaled: tuple[str, ...] = ()

    def fit(self, task: Task) -> Fitted:
        scaler, x = fit_scaler(task, self.unscaled)
        losses: list[tuple[int, float]] = []
        if task.values is None:
            if self.descent:
                raise RecipeError("`descent` is for a numeric target; leave it out to predict classes.")
            theta = _logistic(x, task)
        else:
            x = np.column_stack([np.ones(len(x)), x])
            if self.descent:
                theta, losses = self.descent.run(x, task.values)
            else:  # Inputs that are collinear up to rounding share their weight, as one-hot inputs do.
                theta = np.linalg.lstsq(x, task.values, rcond=1e-10)[0].astype(np.float64)
            theta = theta[:, None]
        weights = {"intercept": theta[0], "weights": theta[1:]}
        return Fitted({"weights.safetensors": weights, "scaler.safetensors": scaler}, losses)


def _logistic(x: Floats, task: Task) -> Floats:
    """The intercept and then the weights, in a column per class."""
    theta = np.zeros((1 + x.shape[1], len(task.labels)))
    present = np.unique(task.y)
    theta[0] = _NEVER
    theta[0, present] = 0
    if len(present) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # The scores will tell.
            fit = LogisticRegression(max_iter=1000).fit(x, task.y)
        # With two classes, scikit-learn gives only the second one's logit.
        theta[:, present[-len(fit.coef_) :]] = np.vstack([fit.intercept_, fit.coef_.T])
    return theta
