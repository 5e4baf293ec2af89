"""Commands that put a model behind an HTTP API."""

from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.options import Far, Model
from hybrid_tf.errors import require_extra
from hybrid_tf.model.info import ModelInfo
from hybrid_tf.model.presets import BUNDLED_MODEL
from hybrid_tf.runtime import start_tensorflow
from hybrid_tf.serving.hosts import AllowedHosts


def export(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="TensorFlow Serving's folder for this model.")
    ],
    model: Model = BUNDLED_MODEL,
    far: Far = None,
) -> None:
    """Write a SavedModel as DIR/<next integer>/, and print its path."""
    ModelInfo.read(model).threshold_at(far)
    start_tensorflow()
    from hybrid_tf.model.hybrid import Hybrid
    from hybrid_tf.serving.export import export as write_saved_model

    print(write_saved_model(Hybrid.from_preset(model), folder, far))


def serve(
    model: Model = BUNDLED_MODEL,
    far: Far = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in, with no password.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8501,
    max_body: Annotated[int, typer.Option(min=1, metavar="MIB", help="A larger request gets 413.")] = 64,
    max_queue: Annotated[
        int, typer.Option(min=1, metavar="N", help="Maximum number of queued requests. One more gets 503.")
    ] = 32,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Another name by which clients reach this server, such as a proxy's. Repeatable.",
        ),
    ] = None,
) -> None:
    """Answer TensorFlow Serving's REST API, and show a page at /. Prints the address once it is ready."""
    require_extra("serve", "fastapi", "uvicorn")
    hosts = AllowedHosts(host, allow_host or [])
    ModelInfo.read(model).threshold_at(far)
    start_tensorflow()
    from hybrid_tf.model.hybrid import Hybrid
    from hybrid_tf.serving import server
    from hybrid_tf.serving.work_queue import WorkQueue

    with server.listen(host, port) as listener:
        typer.echo("Exporting the model and warming it up, which takes about a minute", err=True)
        queue = WorkQueue(max_body << 20, max_queue)
        server.serve(Hybrid.from_preset(model), far, listener, queue, hosts, typer.echo)
