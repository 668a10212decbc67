"""What is being served: the models, their features and scores, and their reports."""

import asyncio

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from rowcast.app.engine.registry import Registry
from rowcast.app.http.endpoints.access import Authorized
from rowcast.app.http.query import parse_query
from rowcast.models.model import Model

router = APIRouter(tags=["models"])


class FeatureInfo(BaseModel):
    name: str
    kind: str
    description: str
    unit: str
    aliases: list[str]
    exact: bool
    optional: bool
    fillable: bool
    literal: bool
    verbatim: bool
    whole: bool
    missing: list[str]
    percent: bool
    binary: bool
    decimal: str
    thousands: str
    format: str
    allowed: str
    above: float | None
    minimum: float | None
    maximum: float | None
    choices: list[float]
    seen_range: list[float] | None
    seen: str
    categories: list[str]
    example: bool | float | str


class ModelInfo(BaseModel):
    name: str
    description: str
    version: int
    live: int
    versions: list[int]
    strategies: list[str]
    default_strategy: str
    features: list[FeatureInfo]
    target: str
    target_description: str
    target_unit: str
    target_percent: bool
    class_field: str | None
    classes: list[str]
    positive: str | None
    threshold: float | None
    scores: dict[str, dict[str, float]]
    margins: dict[str, dict[str, float]]
    scoring: str
    cautions: list[str]
    rows: int
    created: str


async def versions_of(registry: Registry, model: Model) -> list[int]:
    """The stored versions, and the given one even if it has vanished from the store."""
    stored = await asyncio.to_thread(registry.store.versions, model.name)
    return sorted({model.version, *stored})


async def _describe(registry: Registry, model: Model) -> ModelInfo:
    manifest = model.manifest
    features = [
        FeatureInfo(
            **feature.model_dump(exclude={"categories", "counts"}),
            categories=list(feature.type.public_labels if feature.type.is_coded else ()),
            allowed=feature.type.allowed(),
            seen_range=[feature.low, feature.high] if feature.type.is_quantity else None,
            seen=feature.type.describe_span(feature.low, feature.high),
            example=feature.example,
        )
        for feature in model.features
    ]
    return ModelInfo(
        name=model.name,
        description=manifest.description,
        version=model.version,
        live=registry.live.get(model.name, model).version,
        versions=await versions_of(registry, model),
        strategies=list(manifest.strategies),
        default_strategy=manifest.default_strategy,
        features=features,
        target=model.target_field,
        target_description=model.target.description,
        target_unit=model.target.unit,
        target_percent=model.target.percent,
        class_field=model.class_field if model.target.classes else None,
        classes=list(model.target.classes),
        positive=manifest.positive,
        threshold=model.decision.threshold if model.decision else None,
        scores=manifest.scores,
        margins=manifest.margins,
        scoring=manifest.scoring,
        cautions=list(manifest.cautions),
        rows=manifest.rows,
        created=manifest.created,
    )


async def _asked_for(registry: Registry, name: str, request: Request) -> Model:
    query = parse_query(request.scope["query_string"], known=("version",))
    return await registry.get(name, query.version)


_VERSION = {"parameters": [{"name": "version", "in": "query", "schema": {"type": "integer", "minimum": 1}}]}


@router.get("/models", summary="List the live models")
async def list_models(gateway: Authorized, request: Request) -> list[ModelInfo]:
    parse_query(request.scope["query_string"], known=())
    return [await _describe(gateway.registry, model) for _, model in sorted(gateway.registry.live.items())]


@router.get("/models/{model}", summary="Describe a model", openapi_extra=_VERSION)
async def get_model(gateway: Authorized, model: str, request: Request) -> ModelInfo:
    found = await _asked_for(gateway.registry, model, request)
    return await _describe(gateway.registry, found)


@router.get(
    "/models/{model}/report", summary="Read its training report", openapi_extra=_VERSION, response_class=HTMLResponse
)
async def get_report(gateway: Authorized, model: str, request: Request) -> HTMLResponse:
    found = await _asked_for(gateway.registry, model, request)
    report = await asyncio.to_thread(gateway.registry.store.report, found.name, found.version)
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    return HTMLResponse(report, headers={"Content-Security-Policy": policy})
