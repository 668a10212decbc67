"""Refuses an import that is likely to be wired wrong."""

import numpy as np
import polars as pl

from rowcast.models.arrays import Floats, Integers
from rowcast.models.columns.checks import Checks
from rowcast.models.columns.column import Column
from rowcast.models.columns.matcher import Matcher
from rowcast.models.errors import InvalidInputError, RefusedError
from rowcast.models.notes import counted
from rowcast.models.predictors.base import Outputs
from rowcast.models.tables.cells import as_keys
from rowcast.models.tables.matrix import MatrixReader, parse_distinct
from rowcast.models.tables.table import Table
from rowcast.training.report import comparison
from rowcast.training.report.pages import number
from rowcast.training.train import Training

_CAUSES = (
    "The likely causes are another column order than the model was trained with; scaling or encoding that was done "
    "before the model, and not exported with it; and another class order, which --classes sets."
)
_SHOWN_ROWS = 5
_FEW_ROWS_SHARE = 0.01
_SLIGHT = 0.03  # Of the model's own error.


def require_better_than_yardstick(training: Training, outputs: Outputs) -> None:
    yardstick = comparison.yardstick(training)
    verdict = comparison.verdict(training, yardstick)
    scores = training.outcomes.scores(outputs)
    if (classes := training.outcomes.classes) is None:
        measure = "rmse"
        is_better = verdict.clear
    else:
        measure = "accuracy"
        # AUC would not do: a model that is given the wrong scale can rank well and still answer one class to all.
        is_better = (
            (verdict.clear and verdict.measure == measure)
            or scores.get("log_loss", np.inf) < yardstick.scores["log_loss"]
            or _finds_each_class(outputs["class"], classes)
        )
    if not is_better:
        guess = "the mean" if classes is None else "the commonest class"
        raise RefusedError(
            f"The model does no better than the yardstick of always answering {guess}, beyond chance: on these "
            f"{len(training.rows):,} rows its {measure} is {number(scores[measure])}, against "
            f"{number(yardstick.scores[measure])}. {_CAUSES} Nothing was imported."
        )


def _finds_each_class(predicted: Integers, actual: Integers) -> bool:
    """A model that was weighted towards a rare class is right less often than the yardstick, and is still of use."""
    counts = np.bincount(actual)
    recalls = np.bincount(actual, predicted == actual)[counts > 0] / counts[counts > 0]
    most_deviation = np.sqrt((0.25 / counts[counts > 0]).sum()) / len(recalls)
    return bool(recalls.mean() - 2 * most_deviation > 1 / len(recalls))


def require_agreement(training: Training, outputs: Outputs, labels: tuple[int | str, ...], expected: Table) -> str:
    """`expected` has one column, of the original's answers to the training's rows. Returns a note of the result."""
    (heading,) = expected.header
    classes = training.model.target.classes
    theirs = _read_classes(training, labels, expected) if classes else None
    if theirs is not None:
        own = outputs["class"].astype(np.float64)
        gaps = (own != theirs).astype(np.float64)
        is_slight = False
        largest_excused = 1.0
    else:
        theirs = _read_numbers(expected)
        own = outputs["probabilities"][:, 1] if classes else outputs["value"]
        actual = np.asarray(training.outcomes.classes if classes else training.outcomes.values)
        largest_excused = float(np.nanstd(theirs))
        gaps = np.abs(own - theirs)
        gaps[gaps <= 1e-5 * np.abs(theirs) + max(1e-3 * largest_excused, _rounding(theirs, largest_excused))] = 0
        is_slight = np.nanmean(gaps**2) <= _SLIGHT**2 * np.mean((own - actual) ** 2)
        classes = ()

    gaps[np.isnan(theirs)] = 0
    compared = int(np.count_nonzero(~np.isnan(theirs)))
    if not compared:
        raise InvalidInputError(f"--expect {heading!r} is blank in every row.")
    differing = int(np.count_nonzero(gaps))
    # Converted trees compare in float32, so a value right at a split can take the other branch.
    are_few = differing <= max(1, _FEW_ROWS_SHARE * compared) and gaps.max() <= largest_excused
    if are_few or (is_slight and 2 * differing < compared):
        but = f", but for {differing:,}, as float32 can explain" if differing else ""
        return f"It agrees with {heading!r} on {counted(compared, 'row')}{but}."

    def shown(entry: float) -> str:
        return repr(classes[int(entry)]) if classes else number(entry, 6)

    worst = np.argsort(-gaps, kind="stable")[: min(differing, _SHOWN_ROWS)].tolist()
    lines = [f"  {expected.place(row)}: expected {shown(theirs[row])}, got {shown(own[row])}" for row in worst]
    title = f"The model disagrees with {heading!r} on {differing:,} of {compared:,} rows. The worst:"
    raise RefusedError("\n".join([title, *lines, f"{_CAUSES} Nothing was imported."]))


def _read_classes(training: Training, labels: tuple[int | str, ...], expected: Table) -> Floats | None:
    """They may be written as the classes or as the model's labels. None if they are probabilities of two classes."""
    target = training.model.target
    keys = as_keys(expected.columns[0])
    for names in (target.classes, tuple(map(str, labels))):
        codes = parse_distinct(keys, target.model_copy(update={"categories": names}).type.parse_text)
        if not (codes < 0).any():
            return codes
    numbers = keys.str.replace(",", ".").cast(pl.Float64, strict=False)
    has_probabilities = "log_loss" in training.model.manifest.strategies[training.model.strategy(None)].scores
    if len(labels) == 2 and has_probabilities and numbers.is_between(0, 1).sum() == keys.count():
        return None
    raise InvalidInputError(f"--expect {expected.header[0]!r} must hold the classes that the original model predicts.")


def _read_numbers(expected: Table) -> Floats:
    columns = [Column(name=expected.header[0], optional=True)]
    decoded = MatrixReader(Matcher(columns), Checks(columns)).read(expected)
    if not decoded.good.all():
        raise InvalidInputError(decoded.problems)
    return decoded.x[:, 0]


def _rounding(numbers: Floats, spread: float) -> float:
    """How far they may have been rounded when they were saved, if that is little beside their spread."""
    for decimals in range(7):
        if np.array_equal(numbers, numbers.round(decimals), equal_nan=True):
            return min(0.51 * 10.0**-decimals, spread / 20)
    return 0
