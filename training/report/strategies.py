"""One strategy up close: where it errs, and what it has learnt."""

from typing import Any

import numpy as np

from rowcast.models.columns.column import Floats, Integers
from rowcast.models.device import CPU
from rowcast.models.encoders.scaler import Scaler
from rowcast.models.model import Model
from rowcast.models.predictors.base import Outputs, Parts
from rowcast.training.report import charts
from rowcast.training.report.features import commonest
from rowcast.training.train import Training

_CONFUSED_CLASSES, _WEIGHED_CLASSES, _WEIGHED_INPUTS = 10, 5, 15

Card = dict[str, Any]  # What the template's macro of the same name takes.


def describe(training: Training, name: str, sample: Floats) -> dict[str, Card]:
    model, outputs, held_out = training.model, training.outputs[name], training.held_out
    strategy, parts = model.manifest.strategies[name], model.parts[name]
    cards: dict[str, Card] = {}
    if "value" in outputs and held_out.values is not None:
        cards["errors"] = {
            "fit": charts.predicted_against_actual(outputs["value"], held_out.values),
            "residuals": charts.residuals(outputs["value"], held_out.values, strategy.interval),
            "interval": strategy.interval,
        }
    if len(losses := training.fits[name].losses) > 1:
        cards["loss"] = {"curve": charts.loss_curve(losses), "first": losses[0], "last": losses[-1]}
    kind = strategy.kind
    if kind == "formula":
        cards["formula"] = {key: parts["formula.json"][key] for key in ("terms", "bases")}
        kind = parts["formula.json"]["classifier"]
    if "class" in outputs and held_out.classes is not None:
        cards["confusion"] = _confusion(held_out.classes, outputs["class"], model.target.classes)
        if "rule" in outputs:
            cards["rules"] = _rules(model.predictors[name].rules, parts, outputs, held_out.classes)
    if kind == "linear":
        cards["weights"] = _weights(model, parts, sample, training.rows.classes)
    if interval := strategy.interval:
        cards["widths"] = {"knots": interval.knots, "half_widths": interval.half_widths}
    return cards


def _confusion(actual: Integers, predicted: Integers, labels: tuple[str, ...]) -> Card:
    group, shown = commonest(actual, labels, _CONFUSED_CLASSES)
    right = np.bincount(group[actual[actual == predicted]], minlength=len(shown))
    counts = charts.tally([group[actual], group[predicted]], (len(shown), len(shown)))
    return {"labels": shown, "counts": counts.tolist(), "right": right.tolist()}


def _rules(texts: tuple[str, ...], parts: Parts, outputs: Outputs, actual: Integers) -> Card:
    answers = {rule["when"]: rule["then"] for rule in reversed(parts.get("rules.json", {}).get("rules", []))}
    fired = np.bincount(outputs["rule"], minlength=len(texts))
    right = np.bincount(outputs["rule"][outputs["class"] == actual], minlength=len(texts))
    return {"rows": [(text, answers.get(text), int(fired[i]), int(right[i])) for i, text in enumerate(texts)]}


def _weights(model: Model, parts: Parts, sample: Floats, classes: Integers | None) -> Card:
    """The largest, per standard deviation of the input: a recipe may have left some inputs unscaled."""
    scaler, weights = parts["scaler.safetensors"], parts["weights.safetensors"]["weights"]
    columns, labels = [0], []
    if classes is not None and weights.shape[1] > 1:
        weights = weights - weights.mean(axis=1, keepdims=True)  # Only differences between logits mean anything.
        columns = sorted(np.argsort(-np.bincount(classes), kind="stable")[:_WEIGHED_CLASSES].tolist())
        labels = [model.target.classes[code] for code in columns]
    effects = weights[:, columns] * Scaler(scaler, CPU)(sample).std(axis=0)[:, None]
    rows = []
    for index in np.argsort(-np.abs(effects).max(axis=1), kind="stable")[:_WEIGHED_INPUTS]:
        feature, code = model.features[scaler["source"][index]], scaler["code"][index]
        name = feature.name if code < 0 else f"{feature.name} = {feature.categories[code]}"
        per_unit = None if scaler["knee"][index] else weights[index, 0] / scaler["scale"][index]
        rows.append((name, per_unit, effects[index].tolist()))
    return {"labels": labels, "rows": rows, "inputs": len(weights), "largest": float(np.abs(effects).max()) or 1}
