"""JSON schemas and Markdown descriptions of a model's rows and predictions."""

import re
from typing import Any

from rowcast.models.answer import Coded, Explanation, Keyed
from rowcast.models.arrays import MAX_MAGNITUDE
from rowcast.models.columns.column import Feature
from rowcast.models.model import Model

Schema = dict[str, Any]

NUMBER, STRING = {"type": "number"}, {"type": "string"}
_FIELDS = {
    "probabilities": "The probability of each class.",
    "rule": "The rule that decided the class.",
    "out_of_range": "The features whose value lies outside what training saw.",
    "imputed": "The features that were blank, and got their typical value.",
    "explanation": "With explain=true. Base plus contributions is the number, or the class's probability.",
}


def model_description(model: Model) -> str:
    lines = [_text(model.manifest.description), "", f"Version {model.version} is live.", ""]
    lines += ["| Feature | Meaning | Unit | Training saw |", "|---|---|---|---|"]
    lines += [f"| {' | '.join(map(_text, (f.name, f.description, f.unit, _seen(f))))} |" for f in model.features]
    return "\n".join(lines)


def _seen(feature: Feature) -> str:
    if feature.kind == "category":
        values = ", ".join(feature.categories[:30]) + ", ..." * (len(feature.categories) > 30)
    elif feature.kind == "boolean":
        values = "true or false"
    else:
        values = feature.type.allowed() if feature.choices else f"{feature.low:g} to {feature.high:g}"
    return values + "; may be null" * feature.optional


def feature_schema(feature: Feature) -> Schema:
    kind = "string" if feature.kind == "category" else feature.kind
    schema: Schema = {"type": [kind, "null"] if feature.optional else kind, "examples": [feature.example]}
    if feature.choices:  # Not an enum: client generators take only integers and strings there.
        schema["minimum"], schema["maximum"] = min(feature.choices), max(feature.choices)
    elif feature.kind == "number":
        if feature.above is None:
            schema["minimum"] = -MAX_MAGNITUDE if feature.minimum is None else feature.minimum
        else:
            schema["exclusiveMinimum"] = feature.above
        schema["maximum"] = MAX_MAGNITUDE if feature.maximum is None else feature.maximum
    notes = [feature.description, feature.unit and f"Unit: {feature.unit}.", f"Training saw: {_seen(feature)}."]
    return schema | {"description": _text(" ".join(filter(None, notes)))}


def prediction_schema(model: Model) -> Schema:
    """Read off real answers, so that it cannot disagree with them."""
    answers = [model.predict(model.typical[:0], strategy, explain=True) for strategy in model.predictors]
    target, field = model.target, model.target_field
    notes = _FIELDS | {
        field: _text(f"{target.description} {target.unit and f'Unit: {target.unit}.'}".strip()),
        f"{field}_low": "The low end of the 90% prediction interval.",
        f"{field}_high": "The high end of the 90% prediction interval.",
    }
    fields: Schema = {}
    for name, column in (item for answer in answers for item in answer.items()):
        schema: Schema = NUMBER
        numbers = {"type": "object", "additionalProperties": NUMBER}
        if isinstance(column, Explanation):
            schema = object_of({"base": NUMBER, "contributions": numbers})
        elif isinstance(column, Keyed):
            schema = numbers
        elif isinstance(column, Coded):
            schema = array_of(STRING) if isinstance(column.values[0], tuple) else STRING
        fields[name] = schema | {"description": notes.get(name, "")}
    # A pinned version may lack any other field.
    return object_of(fields) | {"required": [field, "out_of_range"]}


def _text(text: str) -> str:
    """Descriptions are Markdown; a user's text must show as it is written."""
    marks = r"[\\`*\[\]<>&~#|@]|(?<![^\W_])_|_(?![^\W_])|(?<=\w)[:.](?=\S)(?!\d)"  # The last would start a link.
    return re.sub(marks, lambda match: f"&#{ord(match[0])};", " ".join(text.split()))


def object_of(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def array_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}
