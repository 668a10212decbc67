"""Models that are accurate but costly to serve. They label jittered rows for a small network to learn from.

A teacher takes scaled rows and their targets: z-scored numbers, or the classes 0 to k-1 with rows of each.
It returns a function from rows to one column of numbers, or k columns of probabilities.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn  # It loads each of its parts on first use, which spares most trainings a second.

from rowcast.models.arrays import Floats, Integers
from rowcast.models.errors import RecipeError
from rowcast.training.encoders.scaler import spread
from rowcast.training.fitters.base import Task
from rowcast.training.networks.gaussian_process import GaussianProcess

Labeller = Callable[[Floats], Floats]

GAUSSIAN_PROCESS_ROWS = 2000  # Its cost is cubic in rows, so it learns from a sample of this many.
_MAX_ROUNDS = 400


def add_taught_rows(
    x: Floats,
    targets: Floats,
    task: Task,
    teachers: tuple[str, ...],
    noise: float,
) -> tuple[Floats, Floats]:
    """The real rows and their targets, followed by jittered rows and the teachers' mean label for them."""
    random = np.random.default_rng(task.seed)
    classify = task.values is None
    y: Any
    if classify:
        taught_outputs, y = np.unique(task.y, return_inverse=True)
    else:
        taught_outputs = np.array([0])
        y = targets[:, 0]

    # The fixed part of this count makes the teachers matter less as the real rows grow in number.
    count = 30_000 + 2 * len(x)
    rows = x[random.integers(len(x), size=count)]
    strength = noise * random.random((count, 1))
    rows += strength * random.standard_normal(rows.shape, np.float32)

    opinions = [TEACHERS[name](x, y, classify, random)(rows) for name in teachers]
    labels = np.zeros((count, targets.shape[1]))
    labels[:, taught_outputs] = np.mean(opinions, axis=0)
    return np.vstack([x, rows]), np.vstack([targets, labels])


def gaussian_process(x: Floats, y: Any, classify: bool, random: np.random.Generator) -> Labeller:
    sample = random.permutation(len(x))[:GAUSSIAN_PROCESS_ROWS]
    if not classify:
        return GaussianProcess(x[sample], y[sample][:, None], random).mean

    sample = np.union1d(sample, _first_of_each_class(y))
    classes = y[sample]
    one_hot = np.eye(classes.max() + 1)[classes]
    standardised = (one_hot - one_hot.mean(0)) / spread(one_hot.ravel())
    process = GaussianProcess(x[sample], standardised, random)
    # Its means are no probabilities, so a logistic regression learns to turn them into such.
    calibration = sklearn.linear_model.LogisticRegression(max_iter=1000).fit(process.left_out_means(), classes)
    return lambda points: calibration.predict_proba(process.mean(points))


def trees(x: Floats, y: Any, classify: bool, random: np.random.Generator) -> Labeller:
    # Rows are held out for early stopping here, because scikit-learn's own split refuses a class of one row.
    held = random.permutation(len(x)) % 10 == 0
    learner = sklearn.ensemble.HistGradientBoostingRegressor
    rounds = _MAX_ROUNDS
    if classify:
        held[_first_of_each_class(y)] = False
        learner = sklearn.ensemble.HistGradientBoostingClassifier
        rounds = min(_MAX_ROUNDS, 1000 // (y.max() + 1) + 10)  # Each round grows a tree per class.
    model = learner(
        max_iter=rounds,
        early_stopping=bool(held.any()),
        n_iter_no_change=20,
        max_features=0.5,
        l2_regularization=1.0,
        random_state=int(random.integers(2**31)),
    )
    validation = {"X_val": x[held], "y_val": y[held]} if held.any() else {}
    model.fit(x[~held], y[~held], **validation)
    if classify:
        return lambda points: model.predict_proba(points)
    return lambda points: model.predict(points)[:, None]


def lda(x: Floats, y: Any, classify: bool, random: np.random.Generator) -> Labeller:
    if not classify:
        raise RecipeError("The teacher `lda` is for classes. For a number, use `gaussian-process` or `trees`.")
    labeller: Labeller = sklearn.discriminant_analysis.LinearDiscriminantAnalysis().fit(x, y).predict_proba
    return labeller


def _first_of_each_class(classes: Integers) -> Integers:
    _, first_rows = np.unique(classes, return_index=True)
    return first_rows


TEACHERS = {"gaussian-process": gaussian_process, "trees": trees, "lda": lda}
