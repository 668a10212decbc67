"""The OpenAPI document: FastAPI's own routes, and one typed operation per live model from its manifest."""

import csv
import io
import json
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi, validation_error_definition, validation_error_response_definition

from rowcast.app.engine.service import Handler
from rowcast.app.formats.base import ARROW, CSV, JSON, Rows
from rowcast.app.formats.json.writer import JsonWriter
from rowcast.app.http.schemas import (
    STRING,
    Schema,
    array_of,
    feature_schema,
    model_description,
    object_of,
    prediction_schema,
)
from rowcast.models.model import Model

_TABLES = {CSV: {"schema": STRING}, ARROW: {"schema": STRING | {"format": "binary"}}}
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


def document(app: FastAPI, handler: Handler, root_path: str) -> Schema:
    spec = get_openapi(title=app.title, version=app.version, description=_INTRODUCTION, routes=app.routes)
    schemas = spec["components"]["schemas"]
    schemas["Error"] = object_of({"detail": STRING})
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
    envelope = {"model": STRING, "version": {"type": "integer"}, "strategy": STRING}
    row, prediction = _ref(f"{title}Row"), _ref(f"{title}Prediction")
    schemas[f"{title}Row"] = object_of({feature.name: feature_schema(feature) for feature in model.features})
    schemas[f"{title}Prediction"] = prediction_schema(model)
    schemas[f"{title}Answer"] = object_of(envelope | {"prediction": prediction})
    schemas[f"{title}Answers"] = object_of(envelope | {"predictions": array_of(prediction)})

    example = {feature.name: feature.example for feature in model.features}
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([example, example.values()])
    bodies: Schema = {JSON: {"schema": {"anyOf": [row, array_of(row)]}, "example": example}} | _TABLES
    bodies[CSV] = {"schema": STRING, "example": table.getvalue()}
    answer = {"oneOf": [_ref(f"{title}Answer"), _ref(f"{title}Answers")]}
    answers = {JSON: {"schema": answer, "example": _example_answer(model)}} | _TABLES
    return {
        "tags": ["predict"],
        "operationId": f"predict_{model.name.replace('-', '_')}",
        "summary": f"Predict {model.target.name}",
        "description": model_description(model),
        "parameters": [
            _parameter("strategy", strategy, f"The default is {model.manifest.default_strategy}."),
            _parameter("version", {"type": "integer", "minimum": 1}, "The default is the live version."),
            _parameter("explain", {"type": "boolean"}, "Add each feature's contribution."),
            _parameter("keep", array_of(STRING), "Input columns to carry into the answer."),
        ],
        "requestBody": {"required": True, "content": bodies},
        "responses": {
            "200": {
                "description": "A prediction for each row, in order",
                "headers": {"X-Model-Version": {"schema": STRING}, "X-Model-Strategy": {"schema": STRING}},
                "content": answers,
            },
            **_errors(list(_ERRORS)),
        },
    }


def _example_answer(model: Model) -> Any:
    strategy = model.strategy(None)
    (reply,) = JsonWriter(model).write(model.predict(model.typical, strategy), [Rows(b"", 1, True)], strategy, ())
    return json.loads(reply.body)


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
