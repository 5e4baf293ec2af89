"""`hybrid-tf serve`."""

from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.enrolling import Pictures
from hybrid_tf.cli.options import Far, GalleryModel, Threshold, gallery_model, is_new, pair_threshold
from hybrid_tf.errors import require_extra
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import advice_on_gallery
from hybrid_tf.server.access import TOKEN_VARIABLE, Access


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
    pictures: Pictures = None,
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

    --far and --threshold are for pairs. Identifying has a rate of its own, which a request may set.

    Example: hybrid-tf serve --gallery club.db
    """
    require_extra("serve", "fastapi", "python_multipart", "uvicorn")
    from hybrid_tf.server import listening

    access, folder = Access(host, allow_host or [], token, bool(gallery)), gallery_model(gallery, model, True)
    threshold = pair_threshold(ModelInfo.read(folder), far, threshold)
    is_first = gallery and is_new(gallery)
    with listening.listen(host, port) as listener:
        from hybrid_tf import Gallery, Verifier
        from hybrid_tf.server.app import create_app
        from hybrid_tf.server.work_queue import WorkQueue

        verifier, queue = Verifier.load(folder), WorkQueue(max_body << 20, max_queue)
        app = create_app(
            verifier,
            threshold,
            Gallery.open(gallery, verifier, pictures=pictures) if gallery else None,
            queue,
            access,
        )
        if is_first and (advice := advice_on_gallery(verifier.name)):
            typer.echo(advice, err=True)
        typer.echo(listening.address_of(listener))
        listening.serve(app, listener)
