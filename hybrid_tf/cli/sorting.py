"""`hybrid-tf group` and `hybrid-tf check`."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.options import Cache, GalleryModel, Json, gallery_model
from hybrid_tf.errors import HybridTFError


def group(
    photos: Annotated[
        list[Path], typer.Argument(metavar="PHOTOS", help="Photos, or folders of them.", readable=False)
    ],
    model: GalleryModel = None,
    gallery: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Name each group that is enrolled in this gallery.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A new folder, for a folder of faces per group, a table and a page."
        ),
    ] = None,
    cache: Cache = None,
    as_json: Json = False,
) -> None:
    """Sort the faces of unlabelled photos into groups, one for each person.

    Exits with 2 if no photo could be read.

    Example: hybrid-tf group photos --output people
    """
    import hybrid_tf

    verifier = hybrid_tf.Verifier.load(gallery_model(gallery, model))
    opened = hybrid_tf.Gallery.open(gallery, verifier) if gallery else None
    found = hybrid_tf.group(photos, verifier, gallery=opened, output=output, cache=cache)
    for photo in found:
        if as_json:
            print(json.dumps(asdict(photo)))
        elif photo.error:
            _say(photo.error)
    if (unread := sum(bool(photo.error) for photo in found)) == len(found):
        raise HybridTFError(f"{photos[0]}: no photo could be read; check the paths")
    sizes = Counter(face.group for photo in found for face in photo.faces)
    examples = {face.group: (face.person, photo.photo) for photo in reversed(found) for face in photo.faces}
    for number in [] if as_json else sorted(filter(None, sizes)):
        person, example = examples[number]
        print(f"{person or f'group {number}'}: {sizes[number]:,} faces, such as in {example}")
    ungrouped = sizes.pop(None, 0)
    _say(f"Groups: {len(sizes):,}. Unreadable photos: {unread:,}.")
    _say(f"Faces in no group, because they are poor or match no other: {ungrouped:,}.")
    if output:
        _say(f"Look through {output / 'index.html'}, and rename each numbered folder after its person.")
        _say(f"{output / 'photos.csv'} says which photo shows whom.")


def check(
    people: Annotated[
        Path,
        typer.Argument(
            metavar="PEOPLE", help="A folder with one folder per person, a manifest, or a gallery."
        ),
    ],
    model: GalleryModel = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with each finding's faces.")
    ] = None,
    cache: Cache = None,
    as_json: Json = False,
) -> None:
    """List misfiled photos, people under two names, and copies of a photo, the surest first.

    Exits with 0 (nothing was found), 1 (something was) or 2 (trouble).

    Example: hybrid-tf check people --report findings.html
    """
    import hybrid_tf
    from hybrid_tf.gallery.database import is_database

    verifier = hybrid_tf.Verifier.load(gallery_model(people if is_database(people) else None, model))
    findings = hybrid_tf.check(people, verifier, report=report, cache=cache, on_skipped=_say)
    for each in findings:
        print(json.dumps(asdict(each)) if as_json else f"{each.probability:.3f}  {each.kind}: {each}")
    _say(f"Findings: {len(findings):,}. The model is {verifier.name}.")
    raise typer.Exit(1 if findings else 0)


def _say(line: str) -> None:
    typer.echo(line, err=True)
