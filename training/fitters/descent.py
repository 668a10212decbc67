"""Least squares by gradient descent, as a first course teaches it."""

from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from rowcast.models.arrays import Floats
from rowcast.models.errors import RecipeError
from rowcast.models.frozen import Frozen
from rowcast.training.fitters.base import Losses


class Descent(Frozen):
    """Full-batch gradient descent from zeros, until a step lowers half the MSE by at most `tolerance`."""

    rate: PositiveFloat
    tolerance: PositiveFloat = 1e-9
    max_steps: PositiveInt = 100_000

    def run(self, x: Any, y: Floats) -> tuple[Floats, Losses]:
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


def _half_mse(errors: Floats) -> float:
    return float(np.mean(errors**2) / 2)
