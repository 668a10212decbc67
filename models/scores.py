"""How well predictions match what really happened, and how far chance could move that."""

from dataclasses import dataclass

import numpy as np

from rowcast.models.arrays import Floats, Integers, Mask, Texts
from rowcast.models.model import Model
from rowcast.models.predictors.base import Outputs
from rowcast.models.ranking import Ranking

_BLOCK_ROWS = 50_000
_SMALLEST_PROBABILITY = 1e-15  # Without a floor, one sure mistake would make the log loss infinite.
_PARTS = 20
_T_OF_PARTS = 2.09  # Student's t for 95%, with so many parts.


def predict_outputs(model: Model, x: Floats, strategy: str, texts: Texts | None = None) -> Outputs:
    """What is scored: the outputs as a caller would get them, with `low` and `high` where there is an interval."""
    starts = range(0, max(1, len(x)), _BLOCK_ROWS)
    blocks = [slice(start, start + _BLOCK_ROWS) for start in starts]
    pieces = [model.run(x[rows], strategy, None if texts is None else texts[rows]) for rows in blocks]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


@dataclass(frozen=True)
class Outcomes:
    """What really happened to some rows.

    Attributes:
        classes: One that the model does not know is -1, and counts as missed.
        positive: The positive one of two classes.
        in_runs: Neighbouring rows are akin, as are those of one week or one customer, and so tell less than others.
    """

    values: Floats | None
    classes: Integers | None
    positive: int | None = None
    in_runs: bool = False

    def scores(self, outputs: Outputs) -> dict[str, float]:
        """Every measure that applies."""
        return self._summed_up(self._by_row(outputs), slice(None))

    def margins(self, outputs: Outputs) -> dict[str, float]:
        """For each score, half the width of its 95% confidence interval: a jackknife over parts of the rows."""
        by_row = self._by_row(outputs)
        parts = self._parts()
        if parts is None:
            return {}
        without_each = [self._summed_up(by_row, parts != part) for part in range(_PARTS)]
        names = [name for name in without_each[0] if all(name in scores for scores in without_each)]
        return {name: _margin([scores[name] for scores in without_each]) for name in names}

    def main_measure(self, *all_outputs: Outputs) -> str:
        """The measure by which to choose among these."""
        if self.values is not None:
            return "rmse"
        return "log_loss" if all("probabilities" in outputs for outputs in all_outputs) else "accuracy"

    def losses(self, outputs: Outputs, measure: str) -> Floats:
        """Each row's part in a main measure: its squared error, its log loss, or 1 for a mistake."""
        by_row = self._by_row(outputs)
        return np.asarray(1 - by_row[measure] if measure == "accuracy" else by_row[measure.replace("rmse", "mse")])

    def difference(self, losses: Floats, others: Floats, measure: str) -> tuple[float, float]:
        """How much higher a main measure is with these losses than with others of the same rows, and its margin."""
        power = 0.5 if measure == "rmse" else 1
        sign = -1 if measure == "accuracy" else 1

        def over(rows: Mask | slice) -> float:
            return float(sign * (losses[rows].mean() ** power - others[rows].mean() ** power))

        parts = self._parts()
        margin = np.inf if parts is None else _margin([over(parts != part) for part in range(_PARTS)])
        return over(slice(None)), margin

    def _parts(self) -> Integers | None:
        count = len(np.asarray(self.classes if self.values is None else self.values))
        if count < _PARTS:
            return None
        positions = np.arange(count) if self.in_runs else np.random.default_rng(0).permutation(count)
        return positions * _PARTS // count

    def _by_row(self, outputs: Outputs) -> Outputs:
        by_row: Outputs = {}
        if self.values is not None and "value" in outputs:
            errors = np.abs(outputs["value"] - self.values)
            by_row |= {"mse": errors**2, "mae": errors}
            if "low" in outputs:
                by_row["coverage"] = (outputs["low"] <= self.values) & (self.values <= outputs["high"])
        if self.classes is not None and "class" in outputs:
            by_row["accuracy"] = outputs["class"] == self.classes
            if "probabilities" in outputs:
                by_row["log_loss"] = log_losses(outputs["probabilities"], self.classes)
                if self.positive is not None:
                    by_row["positive"] = outputs["probabilities"][:, self.positive]
        return by_row

    def _summed_up(self, by_row: Outputs, rows: Mask | slice) -> dict[str, float]:
        means = {name: float(numbers[rows].mean()) for name, numbers in by_row.items() if name != "positive"}
        scores = {}
        if self.values is not None and "mse" in means:
            scores = {"mse": means["mse"], "rmse": means["mse"] ** 0.5, "mae": means["mae"]}
            if variance := float(self.values[rows].var()):
                scores["r2"] = 1 - means["mse"] / variance
        scores |= means
        if self.classes is not None and "positive" in by_row:
            is_positive = self.classes[rows] == self.positive
            if is_positive.any() and not is_positive.all():
                ranking = Ranking(by_row["positive"][rows], is_positive)
                scores |= {"auc": ranking.auc(), "average_precision": ranking.average_precision()}
        return scores


def log_losses(probabilities: Floats, classes: Integers) -> Floats:
    of_actual_class = probabilities[np.arange(len(classes)), classes]
    given = np.where(classes < 0, 0, of_actual_class)
    return -np.log(np.maximum(given, _SMALLEST_PROBABILITY))


def _margin(without_each_part: list[float]) -> float:
    return float(_T_OF_PARTS * np.sqrt(_PARTS - 1) * np.std(without_each_part))
