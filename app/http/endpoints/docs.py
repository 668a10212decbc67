"""The docs page and its OpenAPI document. The page is a static shell that loads nothing from elsewhere."""

from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, RedirectResponse

from rowcast.app.http.endpoints.access import Authorized
from rowcast.app.http.openapi import document

router = APIRouter(include_in_schema=False)


@router.get("/")
async def home(request: Request) -> RedirectResponse:
    root = request.scope.get("root_path")
    # Without a root path the address is relative, so that it also works behind a proxy that we were not told of.
    return RedirectResponse(f"{root}/docs" if root else "docs")


@router.get("/docs")
async def page() -> FileResponse:
    return FileResponse(Path(__file__).with_suffix(".html"))


@router.get("/docs/")
async def page_with_slash() -> RedirectResponse:
    """The page finds its script and its document by relative addresses, which the slash would lead astray."""
    return RedirectResponse("../docs")


@router.get("/docs/{name}")
async def asset(name: Literal["swagger-ui-bundle.js", "swagger-ui.css"]) -> FileResponse:
    return FileResponse(str(files("fastapi_swagger.resources") / name))


@router.get("/openapi.json")
def openapi(gateway: Authorized, request: Request) -> dict[str, Any]:
    return document(request.app, gateway, request.scope.get("root_path", ""))
