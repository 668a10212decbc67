"""The OpenAPI document: FastAPI's own routes, and one typed operation per live model from its manifest."""

import csv
import io
import json
import re
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi, validation_error_definition, validation_error_response_definition

from app.formats.base import ARROW, CSV, JSON, Rows
from app.formats.json_writer import JsonWriter
from app.handler import Handler
from models.answer import Coded, Explanation, Keyed
from models.columns import MAX_MAGNITUDE, Feature
from models.model import Model

Schema = dict[str, Any]

_NUMBER, _STRING = {"type": "number"}, {"type": "string"}
_TABLES = {CSV: {"schema": _STRING}, ARROW: {"schema": _STRING | {"format": "binary"}}}
_INTRODUCTION = """\
Open a model below, then **Try it out** and **Execute**: each comes with a working example.

Send a JSON object, an array of them, CSV or Arrow. Names match whatever their case, spaces and punctuation, and other
keys are ignored. The same models speak the Open Inference Protocol under `/v2`."""
_ERRORS = {
    401: "The API key is missing or wrong",
    404: "No such model or version",
    408: "The upload stalled",
    413: "Too many bytes or rows",
    422: "The request needs changing",
    503: "Busy or shutting down; see Retry-After",
}
_FIELDS = {
    "probabilities": "The probability of each class.",
    "rule": "The rule that decided the class.",
    "out_of_range": "The features whose value lies outside what training saw.",
    "imputed": "The features that were blank, and got their typical value.",
    "explanation": "With explain=true. Base plus contributions is the number, or the class's probability.",
}


def document(app: FastAPI, handler: Handler, root_path: str) -> Schema:
    spec = get_openapi(title=app.title, version=app.version, description=_INTRODUCTION, routes=app.routes)
    schemas = spec["components"]["schemas"]
    schemas["Error"] = _object({"detail": _STRING})
    schemas["ValidationError"] = validation_error_definition
    schemas["HTTPValidationError"] = validation_error_response_definition
    for path, item in spec["paths"].items():
        statuses = {"/health": [], "/ready": [503]}.get(path, [401, 404] if "{" in path else [401])
        item["get"]["responses"] |= _errors([*statuses, 422] if path.startswith("/models") else statuses)
        if 401 not in statuses:
            item["get"]["security"] = []
    models = sorted(handler.registry.live.items())
    spec["paths"] = {f"/predict/{name}": {"post": _operation(m, schemas)} for name, m in models} | spec["paths"]
    if handler.settings.api_key:
        spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        spec["security"] = [{"key": []}]
    return spec | {"servers": [{"url": root_path}]} if root_path else spec


def _operation(model: Model, schemas: Schema) -> Schema:
    title = model.name.title().replace("-", "")
    while f"{title}Row" in schemas:  # a-1 and a1
        title += "X"
    strategy = {"type": "string", "enum": list(model.predictors)}
    envelope = {"model": _STRING, "version": {"type": "integer"}, "strategy": _STRING}
    row, prediction = _ref(f"{title}Row"), _ref(f"{title}Prediction")
    schemas[f"{title}Row"] = _object({feature.name: _feature(feature) for feature in model.features})
    schemas[f"{title}Prediction"] = _prediction(model)
    schemas[f"{title}Answer"] = _object(envelope | {"prediction": prediction})
    schemas[f"{title}Answers"] = _object(envelope | {"predictions": _array(prediction)})

    example = {feature.name: feature.example for feature in model.features}
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([example, example.values()])
    bodies: Schema = {JSON: {"schema": {"anyOf": [row, _array(row)]}, "example": example}} | _TABLES
    bodies[CSV] = {"schema": _STRING, "example": table.getvalue()}
    answer = {"oneOf": [_ref(f"{title}Answer"), _ref(f"{title}Answers")]}
    answers = {JSON: {"schema": answer, "example": _example_answer(model)}} | _TABLES
    return {
        "tags": ["predict"],
        "operationId": f"predict_{model.name.replace('-', '_')}",
        "summary": f"Predict {model.target.name}",
        "description": _description(model),
        "parameters": [
            _parameter("strategy", strategy, f"The default is {model.manifest.default_strategy}."),
            _parameter("version", {"type": "integer", "minimum": 1}, "The default is the live version."),
            _parameter("explain", {"type": "boolean"}, "Add each feature's contribution."),
            _parameter("keep", _array(_STRING), "Input columns to carry into the answer."),
        ],
        "requestBody": {"required": True, "content": bodies},
        "responses": {
            "200": {
                "description": "A prediction for each row, in order",
                "headers": {"X-Model-Version": {"schema": _STRING}, "X-Model-Strategy": {"schema": _STRING}},
                "content": answers,
            },
            **_errors(list(_ERRORS)),
        },
    }


def _example_answer(model: Model) -> Any:
    strategy = model.strategy(None)
    (reply,) = JsonWriter(model).write(model.predict(model.typical, strategy), [Rows(b"", 1, True)], strategy, ())
    return json.loads(reply.body)


def _description(model: Model) -> str:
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
        values = feature.allowed() if feature.choices else f"{feature.low:g} to {feature.high:g}"
    return values + "; may be null" * feature.optional


def _feature(feature: Feature) -> Schema:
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


def _prediction(model: Model) -> Schema:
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
        schema: Schema = _NUMBER
        numbers = {"type": "object", "additionalProperties": _NUMBER}
        if isinstance(column, Explanation):
            schema = _object({"base": _NUMBER, "contributions": numbers})
        elif isinstance(column, Keyed):
            schema = numbers
        elif isinstance(column, Coded):
            schema = _array(_STRING) if isinstance(column.values[0], tuple) else _STRING
        fields[name] = schema | {"description": notes.get(name, "")}
    # A pinned version may lack any other field.
    return _object(fields) | {"required": [field, "out_of_range"]}


def _text(text: str) -> str:
    """Descriptions are Markdown; a user's text must show as it is written."""
    marks = r"[\\`*\[\]<>&~#|@]|(?<![^\W_])_|_(?![^\W_])|(?<=\w)[:.](?=\S)(?!\d)"  # The last would start a link.
    return re.sub(marks, lambda match: f"&#{ord(match[0])};", " ".join(text.split()))


def _object(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _parameter(name: str, schema: Schema, description: str) -> Schema:
    return {"name": name, "in": "query", "schema": schema, "description": description}


def _errors(statuses: list[int]) -> Schema:
    return {
        str(status): {
            "description": _ERRORS[status],
            "content": {JSON: {"schema": _ref("HTTPValidationError" if status == 422 else "Error")}},
        }
        for status in statuses
    }
