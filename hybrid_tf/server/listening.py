"""Running the embedded server."""

import socket

import uvicorn
from fastapi import FastAPI

from hybrid_tf.errors import HybridTFError


def listen(host: str, port: int) -> socket.socket:
    """Takes the port at once, so that a taken one is reported before the model is loaded."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise HybridTFError(
            f"cannot listen on {host}, port {port} ({error.strerror}); choose another --port or --host"
        ) from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def serve(app: FastAPI, listener: socket.socket) -> None:
    uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none")).run([listener])
