"""What the routes that take uploaded photos share."""

import asyncio
import base64
import io
import sys
from collections.abc import Callable, Coroutine
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response, UploadFile
from fastapi.routing import APIRoute
from PIL import Image
from pydantic import BaseModel
from starlette.formparsers import MultiPartParser
from starlette.types import Message

from hybrid_tf.errors import PhotoError, errors_about
from hybrid_tf.faces.photos import photo_name
from hybrid_tf.faces.selection import clear_faces, faces_in
from hybrid_tf.server.work_queue import WorkQueue
from hybrid_tf.verdict import Face

# Otherwise a photo above 1 MiB is written to a temporary file. The queue limits a request's size.
MultiPartParser.spool_max_size = sys.maxsize


class Error(BaseModel):
    error: str


def queued_router(queue: WorkQueue, tag: str) -> APIRouter:
    """Its routes keep to the queue's limits, and run whole on its threads. So an `async` one may block."""

    class QueuedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            def work(request: Request, body: bytearray) -> Response:
                async def receive() -> Message:
                    return {"type": "http.request", "body": bytes(body)}

                return asyncio.run(handle(Request(request.scope, receive)))

            async def queued(request: Request) -> Response:
                return await queue.run(request, lambda body, _: work(request, body))

            return queued

    errors: Any = {"4XX": {"model": Error, "description": "What is wrong with the request."}}
    return APIRouter(prefix="/v1", tags=[tag], route_class=QueuedRoute, responses=errors)


def as_photo(upload: UploadFile) -> io.BytesIO:
    """Messages call it by the name that the client gave it."""
    photo = io.BytesIO(upload.file.read())
    photo.name = upload.filename or ""
    return photo


def name_of(upload: UploadFile) -> str:
    return photo_name(upload.filename or "")


def face_in(upload: UploadFile, number: int, field: str, position: int | None = None) -> Face:
    """The face that `detect` gives this number, which the client sent in `field`."""
    with errors_about(name_of(upload), position):
        faces = faces_in(as_photo(upload), only_first=not number)
        if faces and number >= len(faces):
            raise PhotoError(f"has no face number {number}", f"give {field} from 0 to {len(faces) - 1}")
        return clear_faces(faces[number:][:1])[0]


def as_data_uri(pixels: np.ndarray, max_side: int) -> str:
    image, jpeg = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((max_side, max_side))
    image.save(jpeg, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
