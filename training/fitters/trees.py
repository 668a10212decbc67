"""Grows boosted oblivious trees with CatBoost, and keeps them as arrays."""

import json
import tempfile
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from rowcast.models.arrays import Floats
from rowcast.models.device import CPU
from rowcast.models.encoders.inputs import Encoded
from rowcast.models.errors import RecipeError
from rowcast.models.parts import Part
from rowcast.models.predictors.base import Context
from rowcast.models.predictors.trees import Trees
from rowcast.training.encoders.inputs import Sort
from rowcast.training.encoders.scaler import spread
from rowcast.training.fitters.base import NEVER, Fitted, Fitter, Losses, Task
from rowcast.training.splits import Splitter

_RATE = 0.12
_PATIENCE = 50
_FURTHER = 1.4  # With more rows, and smaller steps, it pays to go this much further.
_HELD_SHARE = 7  # One row in so many shows when to stop.
_MOST_HELD_ROWS = 20_000
_MANY_ROWS = 100_000  # From here, the held rows are too few to be worth a second fit, unless they are the newest.
_MOST_CELLS = 60_000_000
_ROWS_FOR_DEEP_TREES = 10_000
_FEWEST_PER_SPLIT = 6
_MOST_PER_SPLIT = 200
_CHECKED_ROWS = 1000


class TreesFitter(Fitter):
    """Held rows show how many steps of boosting pay. The published fit then takes as long a way on all the rows."""

    kind: Literal["trees"]
    trees: PositiveInt = 400  # The most. A row's cost grows with them.
    depth: int | None = Field(default=None, ge=1, le=8)  # By default it follows the rows and classes.

    def fit(self, task: Task) -> Fitted:
        inputs = task.inputs
        sources = np.array(inputs.of_sort(*set(Sort) - {Sort.CODE}), np.int64)
        rows = task.some_rows(_MOST_CELLS // max(1, len(sources)) // max(1, len(task.labels) // 4))
        x = np.array([inputs.numbers[source, rows] for source in sources], np.float32).T
        y, mixing, intercept = _targets(task, task.y[rows])

        losses: Losses = []
        arrays = _no_trees(mixing.shape[1])
        if x.size and np.ptp(y) > 0 and np.ptp(x, axis=0).any():
            booster, losses = self._boost(x, y, task, task.splitter[rows])
            arrays = _as_arrays(booster, mixing.shape[1])
            _check(arrays, booster, x[:_CHECKED_ROWS])
            arrays["source"] = sources[arrays["source"]]
        arrays |= {"mixing": mixing, "intercept": intercept + mixing @ arrays["intercept"]}
        return Fitted(Part(self.kind, arrays, parts=inputs.parts), losses)

    def _boost(self, x: NDArray[np.float32], y: NDArray[Any], task: Task, splitter: Splitter) -> tuple[Any, Losses]:
        import catboost  # It takes a second, and a recipe without trees does not need it.

        classes = 1 if task.values is not None else int(y.max()) + 1
        # Each split chooses among a random share of the numbers, which makes the trees differ and bounds the work.
        numbers_per_split = min(x.shape[1] / 2, _MOST_PER_SPLIT / (classes if classes > 2 else 1))
        depth = 4 if classes > 2 else 8 if len(x) > _ROWS_FOR_DEEP_TREES else 6
        options = {
            "loss_function": {1: "RMSE", 2: "Logloss"}.get(classes, "MultiClass"),
            "depth": self.depth or depth,
            "border_count": 128,
            "rsm": min(1, max(numbers_per_split, _FEWEST_PER_SPLIT) / x.shape[1]),
            "l2_leaf_reg": 6,
            "leaf_estimation_iterations": 1,
            "boosting_type": "Plain",
            "random_seed": task.seed,
            "thread_count": task.threads,
            "allow_writing_files": False,
            "logging_level": "Silent",
        }
        rate = _RATE * (2 if len(x) > _MANY_ROWS else 1)
        held = np.argsort(splitter.order(len(x))) < min(len(x) // _HELD_SHARE, _MOST_HELD_ROWS)
        if classes > 1:
            held[np.unique(y, return_index=True)[1]] = False
        can_stop = held.any() and np.ptp(y[~held]) > 0 and np.ptp(x[~held], axis=0).any()

        steps = self.trees // 3
        if can_stop:
            booster = catboost.CatBoost(options | {"iterations": self.trees, "learning_rate": rate})
            booster.fit(x[~held], y[~held], eval_set=(x[held], y[held]), early_stopping_rounds=_PATIENCE)
            steps = booster.tree_count_
        held_rows_matter = len(x) <= _MANY_ROWS or splitter.times is not None
        if not can_stop or (task.is_published and held_rows_matter):
            # More and smaller steps are a little better, as far as the trees allow.
            trees = min(self.trees, 3 * steps)
            booster = catboost.CatBoost(
                options | {"iterations": trees, "learning_rate": _FURTHER * rate * steps / trees}
            )
            booster.fit(x, y)
        (curve,) = booster.get_evals_result()["learn"].values()
        return booster, list(enumerate(curve[: booster.tree_count_], 1))


def _targets(task: Task, y: NDArray[Any]) -> tuple[NDArray[Any], Floats, Floats]:
    """What the trees learn, and the mixing and intercept that turn their sums into the task's scores."""
    if task.values is not None:
        # CatBoost keeps targets in float32, where values far from 0 would lose their differences.
        return (y - y.mean()) / spread(y), np.full((1, 1), spread(y)), np.array([y.mean()])
    present, codes = np.unique(y, return_inverse=True)
    intercept = np.full(len(task.labels), NEVER)
    intercept[present] = 0
    # Of two classes, only the second has a logit.
    fitted = present[-1:] if len(present) <= 2 else present
    return codes, np.eye(len(task.labels))[:, fitted], intercept


def _no_trees(sums: int) -> dict[str, Any]:
    """One tree of zeros, for rows from which nothing can be learnt."""
    return {
        "source": np.zeros(1, np.int64),
        "border": np.full(1, np.inf, np.float32),
        "questions": np.zeros((1, 1), np.int64),
        "leaves": np.zeros((1, 2, sums), np.float32),
        "intercept": np.zeros(sums),
    }


def _as_arrays(booster: Any, sums: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trees.json")
        booster.save_model(str(path), format="json")
        document = json.loads(path.read_bytes())
    scale, bias = document["scale_and_bias"]
    trees = document["oblivious_trees"]
    depth = max(1, *(len(tree["splits"] or ()) for tree in trees))

    # A tree that is less deep asks question 0 for its highest bits, and the answer to that is always no.
    number_of_question = {(0, np.inf): 0}
    questions = np.zeros((depth, len(trees)), np.int64)
    leaves = np.zeros((len(trees), 2**depth, sums), np.float32)
    for index, tree in enumerate(trees):
        for bit, split in enumerate(tree["splits"] or ()):
            question = (split["float_feature_index"], split["border"])
            questions[depth - 1 - bit, index] = number_of_question.setdefault(question, len(number_of_question))
        values = np.reshape(tree["leaf_values"], (-1, sums))
        leaves[index, : len(values)] = scale * values
    sources, borders = zip(*number_of_question, strict=True)
    return {
        "source": np.array(sources),
        "border": np.array(borders, np.float32),
        "questions": questions,
        "leaves": leaves,
        "intercept": np.zeros(sums) + (bias or 0),
    }


def _check(arrays: dict[str, Any], booster: Any, x: NDArray[np.float32]) -> None:
    """Another release of CatBoost might lay its trees out otherwise, and nothing else would show that."""
    sums = len(arrays["intercept"])
    predictor = Trees(Part("trees", arrays | {"mixing": np.eye(sums)}), Context((), (), CPU))
    theirs = booster.predict(x, prediction_type="RawFormulaVal", thread_count=1).reshape(len(x), sums)
    if not np.allclose(predictor.scores(Encoded(x.T)).T, theirs, rtol=1e-4, atol=1e-4):
        raise RecipeError("The stored trees do not predict as CatBoost does. Install the release that rowcast locks.")
