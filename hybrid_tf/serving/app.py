"""The HTTP routes of `hybrid-tf serve`: TensorFlow Serving's, and the page."""

import asyncio
import functools
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from google.protobuf.json_format import MessageToDict
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from hybrid_tf.serving import rest
from hybrid_tf.serving.hosts import AllowedHosts
from hybrid_tf.serving.loaded import LoadedModel
from hybrid_tf.serving.preview import preview
from hybrid_tf.serving.warm_up import MODEL_NAME
from hybrid_tf.serving.work_queue import WorkQueue

_VERSION = "1"
_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"
_DRAIN_SECONDS = 5


def create_app(model: LoadedModel, queue: WorkQueue, hosts: AllowedHosts) -> FastAPI:
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(openapi_url=None, exception_handlers={HTTPException: _as_error})
    app.add_middleware(_guarded, hosts)
    routes = APIRouter(dependencies=[Depends(_check_model)])

    @routes.post(":predict")
    async def predict(request: Request) -> Response:
        return await queue.run(request, functools.partial(rest.predict, model))

    @routes.get("/metadata")
    async def metadata() -> Any:
        signatures = {
            name: MessageToDict(
                each, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
            )
            for name, each in model.signatures.items()
        }
        return {
            "model_spec": {"name": MODEL_NAME, "signature_name": "", "version": _VERSION},
            "metadata": {"signature_def": {"signature_def": signatures}},
        }

    @routes.get("")
    async def status() -> Any:
        ok = {"error_code": "OK", "error_message": ""}
        return {"model_version_status": [{"version": _VERSION, "state": "AVAILABLE", "status": ok}]}

    @app.get("/")
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.post("/preview")
    async def page_preview(request: Request) -> Response:
        return await queue.run(request, lambda body, _: preview(bytes(body)))

    for prefix in ("/v1/models/{name}", "/v1/models/{name}/versions/{version}"):
        app.include_router(routes, prefix=prefix)
    app.mount("/page", StaticFiles(directory=_PAGE))
    return app


def _guarded(app: ASGIApp, hosts: AllowedHosts) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        refusal = hosts.refusal(request.headers.get("host"), request.headers.get("origin"))
        if not refusal:
            return await app(scope, receive, send)
        # A client that is still sending would get a broken pipe in place of the message.
        with suppress(TimeoutError, ClientDisconnect):
            async with asyncio.timeout(_DRAIN_SECONDS):
                async for _ in request.stream():
                    pass
        await JSONResponse({"error": refusal}, 403)(scope, receive, send)

    return guard


async def _check_model(request: Request) -> None:
    if (request.path_params["name"], request.path_params.get("version", _VERSION)) != (MODEL_NAME, _VERSION):
        raise HTTPException(404, f"no such model; this server has {MODEL_NAME}, version {_VERSION}")


async def _as_error(_: Request, error: Any) -> Response:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
