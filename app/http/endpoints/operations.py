"""Probes and metrics. They take no part in the budgets, so load never sheds them."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from rowcast.app.engine.scrape import scrape
from rowcast.app.http.endpoints.access import Authorized, Open
from rowcast.models.errors import OverloadedError

router = APIRouter(tags=["operations"])


@router.get("/health")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/ready")
async def ready(gateway: Open) -> dict[str, str]:
    """The process should get traffic."""
    if gateway.draining:
        raise OverloadedError("The server is shutting down.")
    return {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(gateway: Authorized) -> Response:
    """Prometheus metrics, summed over all workers."""
    return Response(scrape(gateway.service.tally, gateway.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
