"""`hybrid-tf identify`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from hybrid_tf.cli.options import GalleryModel, GalleryPath, Json, Threshold, gallery_model, photos_in
from hybrid_tf.errors import HybridTFError, PhotoError
from hybrid_tf.inference.thresholds import GALLERY, check_choice_of_threshold, is_same
from hybrid_tf.verdict import Identification


def identify(
    gallery: GalleryPath,
    photos: Annotated[
        list[Path], typer.Argument(metavar="PHOTO", help="Photos, or folders of them.", readable=False)
    ],
    far: Annotated[
        float | None,
        typer.Option(
            metavar="RATE",
            help=f"The share of unknown faces that may get a name. By default, {GALLERY.default_far}.",
        ),
    ] = None,
    threshold: Threshold = None,
    model: GalleryModel = None,
    as_json: Json = False,
) -> None:
    """Name every face in each photo, or say that it is unknown.

    Exits with 0 (someone is named), 1 (nobody is) or 2 (trouble).

    Example: hybrid-tf identify club.db party.jpg
    """
    from hybrid_tf import Gallery, Verifier
    from hybrid_tf.threads import map_in_threads

    folder, photos = gallery_model(gallery, model), photos_in(photos)
    check_choice_of_threshold(far, threshold)
    opened, caveats = Gallery.open(gallery, verifier := Verifier.load(folder)), set()
    opened.check_rate(far)

    def outcome(photo: Path) -> tuple[list[Identification], str | None, str | None]:
        try:
            return *opened.identify_with_caveat(photo, far, threshold), None
        except PhotoError as error:
            return [], None, str(error)

    failed, is_anyone_named = 0, False
    for photo, (faces, caveat, error) in zip(photos, map_in_threads(outcome, photos), strict=True):
        if caveat and caveat not in caveats:
            caveats.add(caveat)
            typer.echo(caveat, err=True)
        line: dict[str, Any] = {"photo": str(photo), "error": error, "faces": list(map(asdict, faces))}
        line |= {"model": verifier.name, "warning": caveat}
        print(json.dumps(line) if as_json else error or _in_words(photo, faces), flush=True)
        failed += bool(error)
        is_anyone_named |= any(faces)
    if failed:
        raise HybridTFError(f"{failed:,} of {len(photos):,} photos could not be read")
    raise typer.Exit(0 if is_anyone_named else 1)


def _grounds(face: Identification) -> str:
    if face.flaw:
        return f"the face is {face.flaw}"
    if face.person:
        return f"probability {face.probability:.4f}" + (f", id {face.id}" if face.id else "")
    nearest = f"the nearest person has probability {face.probability:.4f}"
    if is_same(face.probability, face.threshold):
        return f"{nearest}, and another face matches them better"
    weakness = f"; the face is {face.weakness}" if face.weakness else ""
    return f"{nearest}, and needs {face.threshold:.4f}{weakness}"


def _in_words(photo: Path, faces: list[Identification]) -> str:
    lines = [f"{photo}: {x.person or 'unknown'} ({_grounds(x)}) in the box {x.box}" for x in faces]
    return "\n".join(lines) or f"{photo}: no face found"
