"""`hybrid-tf search`."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.options import Cache, Json, Model, Threshold
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.photos import check_header
from hybrid_tf.inference.thresholds import FOLDER, check_choice_of_threshold
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import BUNDLED_MODEL
from hybrid_tf.storage import cache_folder

DEFAULT_SHORTLIST = 48


def search(
    probe: Annotated[Path, typer.Argument(metavar="PROBE", help="A photo of the person.", readable=False)],
    gallery: Annotated[Path, typer.Argument(metavar="GALLERY", help="A folder of photos, at any depth.")],
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many photos to print.")] = 5,
    far: Annotated[
        float | None,
        typer.Option(
            metavar="RATE",
            help="The share of searches for an absent person that may find one. "
            f"By default, {FOLDER.default_far}.",
        ),
    ] = None,
    threshold: Threshold = None,
    shortlist: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many faces the whole model scores.")
    ] = DEFAULT_SHORTLIST,
    model: Model = BUNDLED_MODEL,
    cache: Cache = None,
    as_json: Json = False,
) -> None:
    """Find the photos in a folder that are most like one person.

    Exits with 0 (a photo passes the threshold), 1 (none does) or 2 (trouble).

    Example: hybrid-tf search ann.jpg albums
    """
    info = ModelInfo.read(model)
    if not info.calibration:
        info.threshold_at(far)  # Refuses any rate.
    check_choice_of_threshold(far, threshold)
    check_header(probe)
    if not gallery.is_dir():
        raise HybridTFError(f"{gallery}: not a folder; give the photo first, then the folder to search")
    from hybrid_tf.albums.folder_cache import open_folder
    from hybrid_tf.albums.search import Searcher
    from hybrid_tf.inference.verifier import Verifier

    verifier = Verifier.load(model)
    engine, template = verifier.engine, verifier.encode(probe)
    with open_folder(gallery, cache or cache_folder(), engine) as faces:
        if faces.errors:
            typer.echo(f"Photos not searched: {len(faces.errors):,}, such as {faces.errors[0]}", err=True)
        if not faces.photos:
            raise HybridTFError(f"{gallery}: holds no photo with a face; give another folder")
        searcher, scored = Searcher(engine, faces), min(max(shortlist, 2 * top), len(faces.photos))
        if not info.architecture.identity:
            scored = len(faces.photos)
            typer.echo(
                f"This model has no identity signal to shortlist by: scoring {scored:,} faces.", err=True
            )
        ranking = searcher.rank(template, scored, far, threshold)
    ranking = replace(ranking, matches=ranking.matches[:top])
    if as_json:
        print(json.dumps(asdict(ranking) | {"errors": faces.errors}))
    else:
        for hit in ranking.matches:
            print(f"{hit.probability:.4f}  {'passes' if hit.same else 'below '}  {hit.photo}")
        typer.echo(f"The threshold among {ranking.faces:,} faces is {ranking.threshold:.4f}.", err=True)
    if ranking.warning:
        typer.echo(ranking.warning, err=True)
    raise typer.Exit(0 if ranking.matches[0].same else 1)
