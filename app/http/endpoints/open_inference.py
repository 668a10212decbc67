"""The Open Inference Protocol's health and metadata routes. Inference itself is one more format."""

from typing import Any

from fastapi import APIRouter, Request

from rowcast.app.engine.service import Handler
from rowcast.app.formats.tensor.writer import datatype
from rowcast.app.http.endpoints import operations
from rowcast.app.http.endpoints.access import Authorized, Open
from rowcast.app.http.endpoints.catalog import versions_of
from rowcast.app.http.query import protocol_version
from rowcast.models.answer import flatten
from rowcast.models.model import Model

MODEL_PATHS = ("/models/{model}", "/models/{model}/versions/{version}")
_DATATYPES = {"number": "FP64", "boolean": "BOOL", "category": "BYTES"}

router = APIRouter(prefix="/v2", include_in_schema=False)


@router.get("")
async def server_metadata(_: Authorized, request: Request) -> dict[str, Any]:
    return {"name": "rowcast", "version": request.app.version, "extensions": ["binary_tensor_data"]}


@router.get("/health/live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready")
async def server_ready(handler: Open) -> dict[str, bool]:
    await operations.ready(handler)
    return {"ready": True}


async def _model(handler: Handler, request: Request) -> Model:
    return await handler.registry.get(
        request.path_params["model"], protocol_version(request.path_params.get("version"))
    )


async def model_metadata(handler: Authorized, request: Request) -> dict[str, Any]:
    model = await _model(handler, request)
    outputs = flatten(model.predict(model.typical[:0], model.strategy(None)))
    return {
        "name": model.name,
        "versions": list(map(str, await versions_of(handler.registry, model))),
        "platform": "rowcast",
        "inputs": [{"name": f.name, "datatype": _DATATYPES[f.kind], "shape": [-1]} for f in model.features],
        "outputs": [{"name": name, "datatype": datatype(c), "shape": [-1]} for name, c in outputs.items()],
    }


async def model_ready(handler: Authorized, request: Request) -> dict[str, Any]:
    return {"name": (await _model(handler, request)).name, **await server_ready(handler)}


for path in MODEL_PATHS:
    router.add_api_route(path, model_metadata)
    router.add_api_route(f"{path}/ready", model_ready)
