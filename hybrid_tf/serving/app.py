"""The HTTP routes of `hybrid-tf serve`: TensorFlow Serving's, and the page."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from google.protobuf.json_format import MessageToDict
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from hybrid_tf.runtime import usable_cores
from hybrid_tf.serving import rest
from hybrid_tf.serving.loaded import LoadedModel
from hybrid_tf.serving.warm_up import MODEL_NAME

_VERSION = "1"
_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"
# A client that stalls for this long gives up its place in the queue.
_BODY_SECONDS = 60


def create_app(model: LoadedModel, most_bytes: int, most_requests: int) -> FastAPI:
    """`most_requests` may be in hand at once, from their first byte to their answer."""
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(openapi_url=None, exception_handlers={HTTPException: _as_error})
    routes, queue = APIRouter(dependencies=[Depends(_check_model)]), _Queue(most_requests)
    workers = ThreadPoolExecutor(usable_cores())

    @routes.post(":predict")
    async def predict(request: Request) -> Response:
        async with queue.place():
            body = await _read_body(request, most_bytes)
            answer = await asyncio.wrap_future(workers.submit(rest.predict, model, body))
        return Response(answer, media_type="application/json")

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

    for prefix in ("/v1/models/{name}", "/v1/models/{name}/versions/{version}"):
        app.include_router(routes, prefix=prefix)
    app.mount("/page", StaticFiles(directory=_PAGE))
    return app


class _Queue:
    def __init__(self, places: int) -> None:
        self._free = asyncio.Semaphore(places)

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        if self._free.locked():
            raise HTTPException(503, "the queue is full; try again shortly", {"Retry-After": "1"})
        async with self._free:
            yield


async def _check_model(request: Request) -> None:
    if (request.path_params["name"], request.path_params.get("version", _VERSION)) != (MODEL_NAME, _VERSION):
        raise HTTPException(404, f"no such model; this server has {MODEL_NAME}, version {_VERSION}")


async def _read_body(request: Request, most_bytes: int) -> bytes:
    too_large = HTTPException(413, f"the body is larger than {most_bytes >> 20} MiB; send smaller photos")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most_bytes:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body did not arrive whole within {_BODY_SECONDS} seconds") from None
    return bytes(body)


async def _as_error(_: Request, error: Any) -> Response:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
