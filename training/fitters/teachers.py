"""Models that are accurate but costly to serve. They label jittered rows for a small network to learn from.

A teacher takes scaled rows and their targets: z-scored numbers, or the classes 0 to k-1 with rows of each.
It returns a function from rows to one column of numbers, or k columns of probabilities.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression

from rowcast.models.columns.column import Floats
from rowcast.models.errors import RecipeError
from rowcast.training.fitters.scaler import spread

Labeller = Callable[[Floats], Floats]

GAUSSIAN_PROCESS_ROWS = 2000  # Its cost is cubic in rows, so it learns from a sample of this many.


def gaussian_process(x: Floats, y: Any, classify: bool, random: np.random.Generator) -> Labeller:
    """Matérn 3/2 with a length per input. In torch, since scikit-learn's takes many times as long to tune."""
    sample = random.permutation(len(x))[:GAUSSIAN_PROCESS_ROWS]
    if classify:
        sample = np.union1d(sample, np.unique(y, return_index=True)[1])
    rows, y = torch.tensor(x[sample]), y[sample]
    wanted = np.eye(y.max() + 1)[y] if classify else y[:, None]
    targets = torch.tensor((wanted - wanted.mean(0)) / spread(wanted.ravel()) if classify else wanted)
    start = [math.log(2 * x.shape[1] ** 0.5)] * x.shape[1] + [0, -2]
    logs = torch.tensor(start, dtype=torch.float64, requires_grad=True)  # The lengths, the signal, the noise.

    def kernel(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        distance = torch.cdist(a / logs[:-2].exp(), b / logs[:-2].exp()) * math.sqrt(3)
        return logs[-2].exp() * (1 + distance) * torch.exp(-distance)

    def solve(some: Any) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        gram = kernel(rows[some], rows[some]) + (logs[-1].exp() + 1e-3) * torch.eye(len(rows[some]))
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram.detach()))
        return gram, inverse, inverse @ targets[some]

    optimizer = torch.optim.Adam([logs], 0.2, betas=(0.7, 0.99))
    for _ in range(20):  # Climbs the marginal likelihood, under a prior that pulls the lengths together.
        gram, inverse, alpha = solve(random.permutation(len(rows))[:500])
        prior = (logs[:-2] - logs[:-2].mean()).square().sum()
        optimizer.zero_grad()
        torch.autograd.backward((gram * (targets.shape[1] * inverse - alpha @ alpha.T)).sum() + prior)
        optimizer.step()
    logs.requires_grad_(False)
    _, inverse, alpha = solve(slice(None))

    def mean(points: Floats) -> Floats:
        return torch.cat([kernel(block, rows) @ alpha for block in torch.split(torch.tensor(points), 128)]).numpy()

    if not classify:
        return mean
    left_out = (targets - alpha / inverse.diag()[:, None]).numpy()  # Each row's mean, had it been left out.
    calibration = LogisticRegression(max_iter=1000).fit(left_out, y)
    return lambda points: calibration.predict_proba(mean(points))


def trees(x: Floats, y: Any, classify: bool, random: np.random.Generator) -> Labeller:
    held = random.permutation(len(x)) % 10 == 0  # scikit-learn's own split refuses a class of one row.
    if classify:
        held[np.unique(y, return_index=True)[1]] = False
    model = (HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor)(
        max_iter=min(400, 1000 // (y.max() + 1) + 10) if classify else 400,  # It grows a tree per class.
        early_stopping=bool(held.any()),
        n_iter_no_change=20,
        max_features=0.5,
        l2_regularization=1.0,
        random_state=int(random.integers(2**31)),
    )
    model.fit(x[~held], y[~held], **({"X_val": x[held], "y_val": y[held]} if held.any() else {}))
    return lambda points: model.predict_proba(points) if classify else model.predict(points)[:, None]


def lda(x: Floats, y: Any, classify: bool, random: np.random.Generator) -> Labeller:
    if not classify:
        raise RecipeError("The teacher `lda` is for classes. For a number, use `gaussian-process` or `trees`.")
    labeller: Labeller = LinearDiscriminantAnalysis().fit(x, y).predict_proba
    return labeller


TEACHERS = {"gaussian-process": gaussian_process, "trees": trees, "lda": lda}
