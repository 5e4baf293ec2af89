"""Running the embedded server."""

import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

import uvicorn

from hybrid_tf.errors import HybridTFError
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.serving.app import create_app
from hybrid_tf.serving.export import export
from hybrid_tf.serving.loaded import LoadedModel


def listen(host: str, port: int) -> socket.socket:
    """Takes the port at once, so that a taken one is reported before the slow export."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise HybridTFError(
            f"cannot listen on {host}, port {port} ({error.strerror}); choose another --port or --host"
        ) from None


def serve(
    model: TrainedModel,
    far: float | None,
    listener: socket.socket,
    most_bytes: int,
    most_requests: int,
    announce: Callable[[str], None],
) -> None:
    """Serves the same SavedModel that `export` writes. `announce` gets the address once it is warm."""
    with tempfile.TemporaryDirectory() as folder:
        app = create_app(LoadedModel(export(model, Path(folder), far)), most_bytes, most_requests)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off"))
    host, port = listener.getsockname()[:2]
    announce(f"http://{f'[{host}]' if ':' in host else host}:{port}/")
    server.run([listener])
