"""JSON schemas and Markdown descriptions of a model's rows and predictions."""

import re
from typing import Any

from rowcast.models.answer import Coded, Explanation, Keyed
from rowcast.models.columns.column import Column, Feature
from rowcast.models.model import Model

Schema = dict[str, Any]

NUMBER = {"type": "number"}
STRING = {"type": "string"}
_NUMBERS_BY_KEY = {"type": "object", "additionalProperties": NUMBER}
_FIELDS = {
    "probabilities": "The probability of each class.",
    "rule": "The rule that decided the class.",
    "out_of_range": "The features whose value lies outside what training saw.",
    "imputed": "The features that were blank.",
    "explanation": "With explain=true. Base plus contributions is the number, or the probability of its `class`, "
    "or else of the answered one.",
}
_MARKDOWN = re.compile(
    r"""
    [\\`*\[\]<>&~\#|@]            # Signs that mean something wherever they stand.
    | (?<![^\W_])_ | _(?![^\W_])  # An underscore at the edge of a word starts or ends emphasis.
    | (?<=\w)[:.](?=\S)(?!\d)     # A colon or full stop within a word can make it a link.
    """,
    re.VERBOSE,
)


def model_description(model: Model) -> str:
    lines = [
        _text(model.manifest.description),
        "",
        f"Version {model.version} is live.",
        "",
        "| Feature | Meaning | Unit | Training saw |",
        "|---|---|---|---|",
    ]
    for feature in model.features:
        cells = (feature.name, feature.description, feature.shown_unit, _seen(feature))
        lines.append(f"| {' | '.join(map(_text, cells))} |")
    return "\n".join(lines)


def feature_schema(feature: Feature) -> Schema:
    schema = feature.type.json_schema()
    if feature.takes_blanks:
        types = schema["type"]
        schema["type"] = [*types, "null"] if isinstance(types, list) else [types, "null"]
    schema["examples"] = [feature.example]
    form = f"It is {feature.type.allowed()}." if feature.type.is_moment else ""
    schema["description"] = _text(f"{_meaning(feature)} {form} Training saw: {_seen(feature)}.")
    return schema


def prediction_schema(model: Model) -> Schema:
    """It is read off real answers, so that it cannot disagree with them."""
    target = model.target_field
    descriptions = _FIELDS | {
        target: _text(_meaning(model.target)),
        f"{target}_low": "The low end of the 90% prediction interval.",
        f"{target}_high": "The high end of the 90% prediction interval.",
    }
    fields: Schema = {}
    for strategy in model.predictors:
        answer = model.predict(model.typical[:0], strategy, explain=True)
        for name, column in answer.items():
            fields[name] = _field_schema(column) | {"description": descriptions.get(name, "")}
    # A pinned version may lack any other field.
    return object_of(fields) | {"required": [target, "out_of_range"]}


def object_of(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def array_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _field_schema(column: object) -> Schema:
    if isinstance(column, Explanation):
        schema = object_of({"base": NUMBER, "contributions": _NUMBERS_BY_KEY})
        if column.of_class is not None:
            schema["properties"]["class"] = STRING
        return schema
    if isinstance(column, Keyed):
        return _NUMBERS_BY_KEY
    if isinstance(column, Coded):
        return array_of(STRING) if column.holds_lists else STRING
    return NUMBER


def _meaning(column: Column) -> str:
    if column.shown_unit:
        return f"{column.description} Unit: {column.shown_unit}."
    return column.description


def _seen(feature: Feature) -> str:
    values = feature.type.describe_span(feature.low, feature.high)
    return f"{values}; optional" if feature.optional else values


def _text(text: str) -> str:
    """Descriptions are Markdown, and a user's text must show in them as it is written."""
    one_line = " ".join(text.split())
    return _MARKDOWN.sub(lambda match: f"&#{ord(match[0])};", one_line)
