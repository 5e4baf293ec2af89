"""The web application of `hybrid-tf serve`: its routes, its page, and the form of its errors."""

import asyncio
import mimetypes
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from hybrid_tf import __version__
from hybrid_tf.errors import GalleryError, HybridTFError, NameTakenError, NotEnrolledError, PhotoError
from hybrid_tf.gallery.gallery import Gallery
from hybrid_tf.inference.verifier import Verifier
from hybrid_tf.server.access import Access
from hybrid_tf.server.embedded import EmbeddedModel
from hybrid_tf.server.gallery_routes import gallery_routes
from hybrid_tf.server.serving_routes import PREFIXES, serving_routes
from hybrid_tf.server.verifying_routes import verifying_routes
from hybrid_tf.server.work_queue import WorkQueue

_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"
_DRAIN_SECONDS = 5


def create_app(
    verifier: Verifier, threshold: float, gallery: Gallery | None, queue: WorkQueue, access: Access
) -> FastAPI:
    handlers: Any = dict.fromkeys((HTTPException, HybridTFError, RequestValidationError), _as_error)
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(
        title="hybrid-tf", version=__version__, docs_url=None, redoc_url=None, exception_handlers=handlers
    )
    app.add_middleware(_guarded, access)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    # This only describes the token. `Access` checks it, before any body is read.
    token = [Depends(HTTPBearer(auto_error=False))]
    app.include_router(verifying_routes(verifier, threshold, queue), dependencies=token)
    if gallery:
        app.include_router(gallery_routes(gallery, verifier.name, threshold, queue), dependencies=token)
    signatures = serving_routes(EmbeddedModel(verifier.engine, threshold), queue)
    for prefix in PREFIXES:
        app.include_router(signatures, prefix=prefix)
    app.mount("/page", page_files())
    return app


def page_files() -> StaticFiles:
    # Windows's registry often calls a script plain text, and a browser then refuses to run it.
    for suffix, kind in {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}.items():
        mimetypes.add_type(kind, suffix)
    return StaticFiles(directory=_PAGE)


def _guarded(app: ASGIApp, access: Access) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        host, origin, authorization = map(request.headers.get, ("host", "origin", "authorization"))
        if not (refusal := access.refusal(scope["path"], host, origin, authorization or "")):
            return await app(scope, receive, send)
        # A client that is still sending would get a broken pipe in place of the message.
        with suppress(TimeoutError, ClientDisconnect):
            async with asyncio.timeout(_DRAIN_SECONDS):
                async for _ in request.stream():
                    pass
        headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
        await JSONResponse({"error": refusal.message}, refusal.status, headers)(scope, receive, send)

    return guard


async def _as_error(_: Request, error: Any) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        if "UploadFile" in first["msg"]:
            first["msg"] = "expected an uploaded file (with curl, write -F name=@FILE)"
        message = (
            f"{'.'.join(map(str, first['loc'][1:2]))}: {first['msg']}; /openapi.json describes each route"
        )
        return JSONResponse({"error": message}, 400)
    status = {NotEnrolledError: 404, NameTakenError: 409, GalleryError: 503}.get(type(error), 400)
    of_a_photo = {"code": error.code, "position": error.position} if isinstance(error, PhotoError) else {}
    return JSONResponse({"error": str(error), **of_a_photo}, status)
