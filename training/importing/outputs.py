"""Works out what a model's outputs mean, and which of a table's classes its labels stand for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rowcast.models.columns.category import category_key, near_key
from rowcast.models.errors import RefusedError
from rowcast.models.notes import listed
from rowcast.models.predictors.imported import as_matrix
from rowcast.training.importing.onnx_file import OnnxFile

Labels = tuple[int | str, ...]

_NUMBERS = ("tensor(float)", "tensor(double)", "seq(map(")
_LABELS = ("tensor(int64)", "tensor(int32)", "tensor(string)")
_ROUNDING = 1e-3


def task_of(file: OnnxFile, results: dict[str, Any]) -> str | None:
    """None if it gives one number a row, and does not say what of."""
    numbers, label = _names(file)
    if label or (numbers and (isinstance(results[numbers][0], dict) or results[numbers][0].size > 1)):
        return None if file.is_regressor() else "classification"
    return "regression" if file.is_regressor() else None


def wiring_for_numbers(file: OnnxFile, results: dict[str, Any]) -> dict[str, Any]:
    numbers, _ = _names(file)
    if not numbers or isinstance(results[numbers][0], dict) or results[numbers][0].size != 1:
        raise RefusedError(f"{file.path} does not give one number for each row, as a model of a number must.")
    return {"numbers": numbers}


def wiring_for_classes(file: OnnxFile, results: dict[str, Any]) -> dict[str, Any]:
    numbers, label = _names(file)
    given = set(np.ravel(results[label]).tolist()) if label else set()
    labels = file.declared_labels()
    if numbers and isinstance(results[numbers][0], dict):
        labels = labels if set(labels) == results[numbers][0].keys() else tuple(results[numbers][0])
    wiring: dict[str, Any] = {"label": label}
    if numbers:
        scores = as_matrix(results[numbers], labels)
        count = max(2, scores.shape[1])
        labels = labels if len(labels) == count else tuple(range(count))
        are_shares = ((scores > -_ROUNDING) & (scores < 1 + _ROUNDING)).all()
        if are_shares and (scores.shape[1] == 1 or np.allclose(scores.sum(axis=1), 1, atol=_ROUNDING)):
            wiring |= {"numbers": numbers, "meaning": "probabilities"}
        elif not label:
            wiring |= {"numbers": numbers, "meaning": "logits"}
        # Beside a label, other scores are distances, as from a support vector machine, and are no probabilities.
    if not labels or not given <= set(labels):
        raise RefusedError(
            f"{file.path} does not show which classes it has. Export it with its probabilities as an output."
        )
    return wiring | {"labels": labels}


def name_classes(labels: Labels, found: Sequence[str], asked: Sequence[str]) -> tuple[tuple[str, ...], str]:
    """The class that each label stands for, and a note if that is more than their names.

    Args:
        found: The table's classes, in sorted order.
        asked: Those of --classes.
    """
    if asked and not len(asked) == len(set(asked)) == len(labels):
        raise RefusedError(f"--classes must name {len(labels)} different classes, one for each of the model's labels.")
    names = tuple(asked or map(str, labels))
    spelt_as = {_key(name): name for name in found}
    if spelt_as.keys() <= set(map(_key, names)):
        if asked:
            return names, f"{_pairs(labels, names)}, as you asked."
        is_exact = set(found) <= set(names)
        return names if is_exact else tuple(spelt_as.get(_key(name), name) for name in names), ""

    table = f"The table's classes are {listed(list(map(repr, found)), most=20)}"
    if asked:
        raise RefusedError(f"{table}, and --classes lacks some of them.")
    if set(labels) != set(range(len(found))):
        raise RefusedError(
            f"{table}, and the model's labels are {listed(list(map(repr, labels)), most=20)}. Say which class each "
            "label stands for, in that order, with --classes A,B,..."
        )
    classes = tuple(found[int(label)] for label in labels)
    return classes, f"{_pairs(labels, classes)}, by sorted order. For another order, use --classes A,B,..."


def _names(file: OnnxFile) -> tuple[str | None, str | None]:
    """The first output that holds numbers, and the first that holds labels."""
    outputs = file.session.outputs
    numbers = next((output.name for output in outputs if output.type.startswith(_NUMBERS)), None)
    label = next((output.name for output in outputs if output.type in _LABELS), None)
    return numbers, label


def _key(name: str) -> str:
    return near_key(category_key(name))


def _pairs(labels: Labels, classes: Sequence[str]) -> str:
    pairs = [f"{label} is {name!r}" for label, name in zip(labels, classes, strict=True)]
    return f"Of the model's labels, {listed(pairs, most=100)}"
