"""The requests that the server has taken on, and the threads that work for those whose clients still wait."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from fastapi import HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from hybrid_tf.threads import usable_cores

# From a request's body, and a function that says whether its client has left, to the answer.
Work = Callable[[bytearray, Callable[[], bool]], Response]

# A client that stalls for this long gives up its place in the queue.
_BODY_SECONDS = 60


class WorkQueue:
    """A request holds one of `max_requests` places from its first byte until its work has stopped."""

    def __init__(self, max_bytes: int, max_requests: int) -> None:
        self._max_bytes, self._places = max_bytes, asyncio.Semaphore(max_requests)
        self._workers = ThreadPoolExecutor(usable_cores())

    async def run(self, request: Request, work: Work) -> Response:
        if self._places.locked():
            raise HTTPException(503, "the queue is full; try again shortly", {"Retry-After": "1"})
        async with self._places:
            body, left = await self._read_body(request), threading.Event()
            job = self._workers.submit(work, body, left.is_set)

            async def watch() -> None:
                while (await request.receive())["type"] != "http.disconnect":
                    pass
                left.set()
                if job.cancel():
                    body.clear()  # The pool keeps a cancelled job until its turn comes.

            answer, watcher = asyncio.wrap_future(job), asyncio.create_task(watch())
            await asyncio.wait([answer])
            watcher.cancel()
            return Response(status_code=408) if answer.cancelled() else answer.result()

    async def _read_body(self, request: Request) -> bytearray:
        too_large = HTTPException(
            413, f"the body is larger than {self._max_bytes >> 20} MiB; send smaller photos"
        )
        if int(request.headers.get("content-length", 0)) > self._max_bytes:
            raise too_large
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > self._max_bytes:
                        raise too_large
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(
                408, f"the body did not arrive whole within {_BODY_SECONDS} seconds"
            ) from None
        return body
