"""Commands that put a model behind an HTTP API."""

from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.options import Far, GalleryModel, Model, Threshold, gallery_model, pair_threshold
from hybrid_tf.errors import require_extra
from hybrid_tf.model.info import ModelInfo
from hybrid_tf.model.presets import BUNDLED_MODEL
from hybrid_tf.runtime import start_tensorflow
from hybrid_tf.serving.access import TOKEN_VARIABLE, Access


def export(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="TensorFlow Serving's folder for this model.")
    ],
    model: Model = BUNDLED_MODEL,
    far: Far = None,
    threshold: Threshold = None,
) -> None:
    """Write a SavedModel for TensorFlow Serving.

    It becomes the next numbered version in DIR, and its path is printed.

    Example: hybrid-tf export served --model dlib_resnet
    """
    threshold = pair_threshold(ModelInfo.read(model), far, threshold)
    start_tensorflow()
    from hybrid_tf.model.hybrid import Hybrid
    from hybrid_tf.serving.export import export as write_saved_model

    print(write_saved_model(Hybrid.from_preset(model), folder, threshold))


def serve(
    model: GalleryModel = None,
    far: Far = None,
    threshold: Threshold = None,
    gallery: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Also enroll and identify people, in this gallery. It is created if need be."
        ),
    ] = None,
    token: Annotated[
        str | None,
        typer.Option(
            metavar="SECRET",
            envvar=TOKEN_VARIABLE,
            help="A secret that every client must send. A gallery needs one if other machines can connect.",
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The address to listen on. 0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port to listen on. 0 takes a free one.")
    ] = 8501,
    max_body: Annotated[
        int, typer.Option(min=1, metavar="MIB", help="Maximum size of a request. A larger one gets 413.")
    ] = 64,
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
    """Serve a web page and an HTTP API, and print their address once they are ready.

    Example: hybrid-tf serve --gallery club.db
    """
    require_extra("serve", "fastapi", "python_multipart", "uvicorn")
    from hybrid_tf.serving import server

    access, folder = Access(host, allow_host or [], token, bool(gallery)), gallery_model(gallery, model, True)
    threshold = pair_threshold(ModelInfo.read(folder), far, threshold)
    with server.listen(host, port) as listener:
        start_tensorflow()
        from hybrid_tf import Gallery, Verifier
        from hybrid_tf.serving.app import create_app
        from hybrid_tf.serving.work_queue import WorkQueue

        verifier, queue = Verifier.load(folder), WorkQueue(max_body << 20, max_queue)
        app = create_app(
            verifier, threshold, Gallery.open(gallery, verifier) if gallery else None, queue, access
        )
        typer.echo(server.address_of(listener))
        server.serve(app, listener)
