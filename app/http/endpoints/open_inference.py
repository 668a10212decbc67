"""The Open Inference Protocol's health and metadata routes. Its inference goes to the prediction endpoint."""

from typing import Any

from fastapi import APIRouter, Request

from rowcast.app.formats.tensor.writer import datatype
from rowcast.app.http.endpoints import operations
from rowcast.app.http.endpoints.access import Authorized, Open
from rowcast.app.http.endpoints.catalog import versions_of
from rowcast.app.http.gateway import Gateway
from rowcast.app.http.query import protocol_version
from rowcast.models.answer import flatten
from rowcast.models.model import Model

MODEL_PATHS = ("/models/{model}", "/models/{model}/versions/{version}")

router = APIRouter(prefix="/v2", include_in_schema=False)


@router.get("")
@router.get("/")
async def server_metadata(_: Authorized, request: Request) -> dict[str, Any]:
    return {"name": "rowcast", "version": request.app.version, "extensions": ["binary_tensor_data"]}


@router.get("/health/live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready")
async def server_ready(gateway: Open) -> dict[str, bool]:
    await operations.ready(gateway)
    return {"ready": True}


async def model_metadata(gateway: Authorized, request: Request) -> dict[str, Any]:
    model = await _model(gateway, request)
    versions = await versions_of(gateway.registry, model)
    # The answer to no rows still has all its columns.
    outputs = flatten(model.predict(model.typical[:0], model.strategy(None)))
    return {
        "name": model.name,
        "versions": [str(version) for version in versions],
        "platform": "rowcast",
        "inputs": [_tensor(feature.name, feature.type.tensor_datatype) for feature in model.features],
        "outputs": [_tensor(name, datatype(column)) for name, column in outputs.items()],
    }


async def model_ready(gateway: Authorized, request: Request) -> dict[str, Any]:
    model = await _model(gateway, request)
    readiness = await server_ready(gateway)
    return {"name": model.name, **readiness}


for path in MODEL_PATHS:
    router.add_api_route(path, model_metadata)
    router.add_api_route(f"{path}/ready", model_ready)


async def _model(gateway: Gateway, request: Request) -> Model:
    version = protocol_version(request.path_params.get("version"))
    return await gateway.registry.get(request.path_params["model"], version)


def _tensor(name: str, tensor_datatype: str) -> dict[str, Any]:
    return {"name": name, "datatype": tensor_datatype, "shape": [-1]}
