"""The home page, the docs page and the OpenAPI document. The pages are static, and load nothing from elsewhere."""

import html
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse

from rowcast.app.http.endpoints.access import Authorized
from rowcast.app.http.openapi import document

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parents[2] / "page"
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

_POLICY = "default-src 'none'; script-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'"
# With Trusted Types, the browser refuses to turn any text into markup.
_HOME_POLICY = f"{_POLICY}; style-src 'self'; img-src 'self'; require-trusted-types-for 'script'"
# A report and Swagger UI have inline styles and images.
_STYLED_POLICY = f"{_POLICY}; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
_ALWAYS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}


def _page(name: str, policy: str, request: Request) -> HTMLResponse:
    """Its addresses are relative, so that it also works behind a proxy that we were not told of."""
    text = (_FOLDER / name).read_text("utf-8")
    if root := request.scope.get("root_path"):
        # A proxy may show the home page at the prefix without its slash, where relative addresses go astray.
        text = text.replace('="./', f'="{html.escape(root)}/')
    return HTMLResponse(text, headers=_ALWAYS | {"Content-Security-Policy": policy})


@router.get("/")
def home(request: Request) -> HTMLResponse:
    return _page("home.html", _HOME_POLICY, request)


@router.get("/report")
def report(request: Request) -> HTMLResponse:
    """It fetches a version's report with the API key, which a plain link cannot send."""
    return _page("report.html", _STYLED_POLICY, request)


@router.get("/docs")
def docs(request: Request) -> HTMLResponse:
    return _page("docs.html", _STYLED_POLICY, request)


@router.get("/docs/")
async def docs_with_slash() -> RedirectResponse:
    return RedirectResponse("../docs")


@router.get("/page/{name}")
def asset(name: str) -> Response:
    for path in _FOLDER.iterdir():
        if path.name == name and path.suffix in _MEDIA_TYPES:
            return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix], headers=_ALWAYS)
    raise HTTPException(404)


@router.get("/docs/{name}")
async def swagger_asset(name: Literal["swagger-ui-bundle.js", "swagger-ui.css"]) -> FileResponse:
    return FileResponse(str(files("fastapi_swagger.resources") / name))


@router.get("/openapi.json")
def openapi(gateway: Authorized, request: Request) -> dict[str, Any]:
    return document(request.app, gateway, request.scope.get("root_path", ""))
