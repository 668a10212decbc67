"""The OpenAPI document: FastAPI's own routes, and one typed operation per live model from its manifest."""

import csv
import io
import json
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi, validation_error_definition, validation_error_response_definition

from rowcast.app.formats.base import ARROW, CSV, JSON, PARQUET, XLSX, Rows
from rowcast.app.formats.json.writer import JsonWriter
from rowcast.app.http.gateway import Gateway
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

_BINARY = STRING | {"format": "binary"}
_INTRODUCTION = """\
Open a model below, then **Try it out** and **Execute**: each comes with a working example.

Send a JSON object, an array of them, CSV, Arrow, Parquet or xlsx. Names match whatever their case, spaces and
punctuation, and other keys are ignored. The same models speak the Open Inference Protocol under `/v2`."""
_ERRORS = {
    401: "The API key is missing or wrong",
    404: "No such model or version",
    408: "The upload stalled",
    413: "Too many bytes or rows",
    415: "The Content-Encoding is neither gzip nor deflate",
    422: "The request needs changing",
    503: "Busy or shutting down; see Retry-After",
}


def document(app: FastAPI, gateway: Gateway, root_path: str) -> Schema:
    spec = get_openapi(title=app.title, version=app.version, description=_INTRODUCTION, routes=app.routes)
    schemas = spec["components"]["schemas"]
    schemas["Error"] = object_of({"detail": STRING})
    schemas["ValidationError"] = validation_error_definition
    schemas["HTTPValidationError"] = validation_error_response_definition
    for path, item in spec["paths"].items():
        statuses = _error_statuses(path)
        item["get"]["responses"] |= _errors(statuses)
        if 401 not in statuses:
            item["get"]["security"] = []

    predictions = {}
    for name, model in sorted(gateway.registry.live.items()):
        title = _add_schemas(schemas, model)
        predictions[f"/predict/{name}"] = {"post": _operation(model, title)}
    spec["paths"] = predictions | spec["paths"]

    if gateway.settings.api_key:
        spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        spec["security"] = [{"key": []}]
    if root_path:
        spec["servers"] = [{"url": root_path}]
    return spec


def _error_statuses(path: str) -> list[int]:
    """The errors that one of FastAPI's own routes can answer with."""
    if path == "/health":
        return []
    if path == "/ready":
        return [503]
    if path == "/models":
        return [401, 422]
    if path.startswith("/models/"):
        return [401, 404, 422]
    return [401]


def _add_schemas(schemas: Schema, model: Model) -> str:
    """Adds the schemas of a model's rows and answers, and returns the title that their names begin with."""
    title = model.name.title().replace("-", "")
    # Two names can give one title, as "a-1" and "a1" do.
    while f"{title}Row" in schemas:
        title += "X"
    envelope = {"model": STRING, "version": {"type": "integer"}, "strategy": STRING}
    prediction = _ref(f"{title}Prediction")
    row = object_of({feature.name: feature_schema(feature) for feature in model.features})
    required = [feature.name for feature in model.features if not feature.may_be_omitted]
    schemas[f"{title}Row"] = row | {"required": required}
    schemas[f"{title}Prediction"] = prediction_schema(model)
    schemas[f"{title}Answer"] = object_of(envelope | {"prediction": prediction})
    schemas[f"{title}Answers"] = object_of(envelope | {"predictions": array_of(prediction)})
    return title


def _operation(model: Model, title: str) -> Schema:
    row = _ref(f"{title}Row")
    example = {feature.name: feature.example for feature in model.features}
    bodies = {
        JSON: {"schema": {"anyOf": [row, array_of(row)]}, "example": example},
        CSV: {"schema": STRING, "example": _as_csv(example)},
        ARROW: {"schema": _BINARY},
        PARQUET: {"schema": _BINARY},
        XLSX: {"schema": _BINARY},
    }
    answer = {"oneOf": [_ref(f"{title}Answer"), _ref(f"{title}Answers")]}
    answers = {
        JSON: {"schema": answer, "example": _example_answer(model)},
        CSV: {"schema": STRING},
        ARROW: {"schema": _BINARY},
        PARQUET: {"schema": _BINARY},
        XLSX: {"schema": _BINARY},
    }
    strategy = {"type": "string", "enum": list(model.predictors)}
    return {
        "tags": ["predict"],
        "operationId": f"predict_{model.name.replace('-', '_')}",
        "summary": f"Predict {model.target.name}",
        "description": model_description(model),
        "parameters": [
            _parameter("strategy", strategy, f"The default is {model.manifest.default_strategy}."),
            _parameter("version", {"type": "integer", "minimum": 1}, "The default is the live version."),
            _parameter("explain", {"type": "boolean"}, "Add each feature's contribution."),
            *_threshold_parameter(model),
            _parameter("keep", array_of(STRING), "Input columns to carry into the answer."),
            _parameter("keep_all", {"type": "boolean"}, "For a table: carry all its columns into the answer."),
            _parameter("head", {"type": "integer", "minimum": 1}, "For a table: answer only so many of its rows."),
            _parameter("sheet", STRING, "For a workbook: the sheet to read."),
        ],
        "requestBody": {"required": True, "content": bodies},
        "responses": {
            "200": {
                "description": "A prediction for each row, in order",
                "headers": {
                    "X-Model-Version": {"schema": STRING},
                    "X-Model-Strategy": {"schema": STRING},
                    "X-Request-ID": {"schema": STRING},
                    "X-Skipped-Rows": {"schema": {"type": "integer"}},
                },
                "content": answers,
            },
            **_errors(list(_ERRORS)),
        },
    }


def _example_answer(model: Model) -> Any:
    strategy = model.strategy(None)
    answer = model.predict(model.typical, strategy)
    (output,) = JsonWriter(model).write(answer, [Rows(b"", 1, single=True)], strategy)
    return json.loads(output.content)


def _as_csv(row: dict[str, Any]) -> str:
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([row.keys(), row.values()])
    return table.getvalue()


def _ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _threshold_parameter(model: Model) -> list[Schema]:
    if model.decision is None:
        return []
    about = f"The positive class is answered from this probability up. The default is {model.decision.threshold:g}."
    return [_parameter("threshold", {"type": "number", "minimum": 0, "maximum": 1}, about)]


def _parameter(name: str, schema: Schema, description: str) -> Schema:
    return {"name": name, "in": "query", "schema": schema, "description": description}


def _errors(statuses: list[int]) -> Schema:
    responses = {}
    for status in statuses:
        schema = _ref("HTTPValidationError" if status == 422 else "Error")
        responses[str(status)] = {"description": _ERRORS[status], "content": {JSON: {"schema": schema}}}
    return responses
