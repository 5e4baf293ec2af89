"""Running the embedded server."""

import os
import shutil
import signal
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from hybrid_tf.errors import HybridTFError
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.serving.app import create_app
from hybrid_tf.serving.export import export
from hybrid_tf.serving.hosts import AllowedHosts
from hybrid_tf.serving.loaded import LoadedModel
from hybrid_tf.serving.work_queue import WorkQueue


def listen(host: str, port: int) -> socket.socket:
    """Takes the port at once, so that a taken one is reported before the slow export."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise HybridTFError(
            f"cannot listen on {host}, port {port} ({error.strerror}); choose another --port or --host"
        ) from None


def serve(
    model: Hybrid,
    far: float | None,
    listener: socket.socket,
    queue: WorkQueue,
    hosts: AllowedHosts,
    announce: Callable[[str], None],
) -> None:
    """Serves the same SavedModel that `export` writes. `announce` gets the address once it is warm."""
    with _temporary_folder() as folder:
        app = create_app(LoadedModel(export(model, folder, far)), queue, hosts)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))
    host, port = listener.getsockname()[:2]
    announce(f"http://{f'[{host}]' if ':' in host else host}:{port}/")
    server.run([listener])


@contextmanager
def _temporary_folder() -> Iterator[Path]:
    """Is also removed on SIGTERM, which would otherwise end Python with no clean-up."""

    def stop(number: int, _: object) -> None:
        # An exception would be lost if the signal came during one of TensorFlow's many finalisers.
        shutil.rmtree(folder, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # A container's first process outlives its own signals.

    with tempfile.TemporaryDirectory(prefix="hybrid-tf-") as folder:
        previous = signal.signal(signal.SIGTERM, stop)
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            signal.signal(signal.SIGTERM, previous)
