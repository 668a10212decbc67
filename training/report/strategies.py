"""One strategy up close: where it errs, and what it has learnt."""

from typing import Any

import numpy as np

from rowcast.models.arrays import Integers
from rowcast.models.columns.column import ClassFormula
from rowcast.models.predictors.base import Outputs
from rowcast.models.predictors.descriptions import RuleTable, Shares, Weights
from rowcast.models.tables.labelled import Labelled
from rowcast.training.report import charts
from rowcast.training.report.features import commonest
from rowcast.training.train import Training

_CONFUSED_CLASSES = 10
_WEIGHED_CLASSES = 5
_WEIGHED_INPUTS = 15

Card = dict[str, Any]  # The arguments of the template's macro of the same name.


def describe(training: Training, name: str, sample: Labelled) -> dict[str, Card]:
    """The cards that apply to a strategy: some follow from its outputs, and the rest from what it says of itself."""
    model = training.model
    outputs = training.outputs[name]
    held_out = training.held_out
    interval = model.manifest.strategies[name].interval
    losses = training.fits[name].losses

    cards: dict[str, Card] = {}
    if "value" in outputs and held_out.values is not None:
        cards["errors"] = {
            "fit": charts.predicted_against_actual(outputs["value"], held_out.values),
            "residuals": charts.residuals(outputs["value"], held_out.values, interval),
            "interval": interval,
        }
    if len(losses) > 1:
        cards["loss"] = {"curve": charts.loss_curve(losses), "first": losses[0], "last": losses[-1]}
    if "class" in outputs and held_out.classes is not None:
        cards["confusion"] = _confusion(held_out.classes, outputs["class"], model.target.classes)
    if interval:
        cards["widths"] = {"knots": interval.knots, "half_widths": interval.half_widths}

    for description in model.predictors[name].describe(model.prepared(sample.x, name, sample.texts)):
        if isinstance(description, ClassFormula):
            cards["formula"] = {"terms": description.terms, "bases": description.bases}
        elif isinstance(description, Shares):
            cards["shares"] = {"weights": description.weights}
        elif isinstance(description, Weights):
            cards["weights"] = _weights(description, training.rows.classes, model.target.classes)
        elif isinstance(description, RuleTable) and held_out.classes is not None:
            cards["rules"] = _rules(description, outputs, held_out.classes)
    return cards


def _confusion(actual: Integers, predicted: Integers, labels: tuple[str, ...]) -> Card:
    group, shown = commonest(actual, labels, _CONFUSED_CLASSES)
    counts = charts.tally([group[actual], group[predicted]], (len(shown), len(shown)))
    # The diagonal would not do, since the last group may hold several classes that are confused with each other.
    right = np.bincount(group[actual[actual == predicted]], minlength=len(shown))
    return {"labels": shown, "counts": counts.tolist(), "right": right.tolist()}


def _rules(table: RuleTable, outputs: Outputs, actual: Integers) -> Card:
    is_right = outputs["class"] == actual
    fired = np.bincount(outputs["rule"], minlength=len(table.rules))
    right = np.bincount(outputs["rule"][is_right], minlength=len(table.rules))
    rows = [(when, then, int(fired[index]), int(right[index])) for index, (when, then) in enumerate(table.rules)]
    return {"rows": rows}


def _weights(weights: Weights, classes: Integers | None, labels: tuple[str, ...]) -> Card:
    """The inputs with the largest effects, on the commonest classes or on the number."""
    effects = weights.per_deviation
    shown_labels = []
    if classes is not None and effects.shape[1] > 1:
        by_count = np.argsort(-np.bincount(classes), kind="stable")
        shown = sorted(by_count[:_WEIGHED_CLASSES].tolist())
        shown_labels = [labels[code] for code in shown]
        effects = effects[:, shown]
    sizes = np.abs(effects).max(axis=1)
    largest = np.argsort(-sizes, kind="stable")[:_WEIGHED_INPUTS]
    rows = [(weights.inputs[index], weights.per_unit[index], effects[index].tolist()) for index in largest]
    return {"labels": shown_labels, "rows": rows, "inputs": len(effects), "largest": float(sizes.max()) or 1}
