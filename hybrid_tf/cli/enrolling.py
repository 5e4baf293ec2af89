"""Commands that put people into a gallery."""

import json
import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.options import GalleryModel, GalleryPath, Json, PersonId, gallery_model, is_new, photos_in
from hybrid_tf.errors import HybridTFError
from hybrid_tf.presets.names import advice_on_gallery
from hybrid_tf.verdict import Enrollment

Pictures = Annotated[
    bool | None,
    typer.Option(
        "--pictures/--no-pictures",
        help="Whether to keep each aligned face from now on, which migrate needs. A new gallery does.",
        show_default=False,
    ),
]
Albums = dict[tuple[str, str | None], list[Path]]


def enroll(
    gallery: GalleryPath,
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="PEOPLE|PHOTO",
            help="A folder with one folder per person, or a CSV manifest. With --name, that person's photos.",
            readable=False,
        ),
    ],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Whom the photos show.")] = None,
    person_id: PersonId = None,
    force: Annotated[
        bool, typer.Option("--force", help="Take a face that does not match the person's others.")
    ] = False,
    pictures: Pictures = None,
    model: GalleryModel = None,
    as_json: Json = False,
) -> None:
    """Add people to a gallery, and create it if need be.

    Exits with 2 if no photo could be used.

    Example: hybrid-tf enroll club.db people
    """
    from hybrid_tf import Gallery, Verifier
    from hybrid_tf.progress import progress_bar

    folder, is_first = gallery_model(gallery, model, may_be_new=True), is_new(gallery)
    people, skipped = albums_in(sources, name, person_id)
    opened = Gallery.open(gallery, verifier := Verifier.load(folder), pictures=pictures)
    with progress_bar("Enrolling", sum(map(len, people.values()))) as bar:
        outcomes = opened.enroll_people(people, bar.advance, force) + skipped

    for each in outcomes:
        if line := json.dumps(asdict(each)) if as_json else _in_words(each):
            print(line)
    if set(statuses := Counter(each.status for each in outcomes)) == {"rejected"}:
        raise HybridTFError(f"{gallery}: nobody was enrolled, because every photo was rejected")
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    typer.echo(f"Photos: {counts}. The gallery's model is {verifier.name}.", err=True)
    if unnamed := [name for name, _ in people if re.fullmatch(r"group \d+", name)]:
        typer.echo(
            f"People who still have a name such as {unnamed[0]}: {len(unnamed):,}. See hybrid-tf rename.",
            err=True,
        )
    if is_first and (advice := advice_on_gallery(verifier.name)):
        typer.echo(advice, err=True)


def _in_words(outcome: Enrollment) -> str | None:
    enrolled = f"{outcome.photo}: enrolled as {outcome.person}, but"
    if outcome.reason:
        return f"{outcome.photo}: rejected: {outcome.reason.replace('with force', 'with --force')}"
    if outcome.resembles:
        return f"{enrolled} looks more like {outcome.resembles}; check it"
    return outcome.weakness and f"{enrolled} the face is {outcome.weakness}; add a better photo too"


def albums_in(
    sources: list[Path], name: str | None = None, person_id: str | None = None
) -> tuple[Albums, list[Enrollment]]:
    """Each person's photos, and the entries that have no usable label."""
    from hybrid_tf.gallery.names import checked_id, checked_name
    from hybrid_tf.people.sources import read_people_to_enroll

    if name is not None:
        return {(checked_name(name), checked_id(person_id)): photos_in(sources)}, []
    if person_id is not None:
        raise HybridTFError(f"--id {person_id}: give that person's --name too")
    if len(sources) > 1:
        raise HybridTFError("give one folder or manifest of people, or one person's photos with --name NAME")
    collection, albums = read_people_to_enroll(sources[0]), Albums()
    for note in collection.notes:
        typer.echo(note, err=True)
    skipped = [Enrollment("", each.name, "rejected", each.reason) for each in collection.rejects]
    for photo in collection.photos:
        try:
            person = checked_name(photo.given_name or photo.person), checked_id(photo.id)
            albums.setdefault(person, []).append(Path(photo.path))
        except HybridTFError as error:
            skipped.append(Enrollment("", photo.name, "rejected", str(error)))
    return albums, skipped


def migrate(
    gallery: GalleryPath,
    model: Annotated[
        Path, typer.Option(metavar="MODEL", help="The new gallery's model: a folder or a preset.")
    ],
    output: Annotated[Path, typer.Option(metavar="NEW", help="The new gallery's file.")],
) -> None:
    """Write a new gallery for another model, from the pictures that a gallery keeps.

    Exits with 1 if a picture was missing, and says whose. GALLERY is never changed.

    Example: hybrid-tf migrate club.db --model bundled --output better.db
    """
    from hybrid_tf import Verifier
    from hybrid_tf.gallery import migration
    from hybrid_tf.gallery.file import GalleryFile
    from hybrid_tf.gallery.names import Who
    from hybrid_tf.progress import progress_bar

    old, verifier = GalleryFile(gallery), Verifier.load(model)
    with progress_bar("Moving people", sum(each.photos for each in old.people())) as bar:
        left = migration.migrate(old, verifier.engine, output, bar.advance)
    for each in left:
        fate = "moved with the others" if each.moved else "not moved; enroll their photos again"
        count = f"{each.missing} of {each.missing + each.moved}"
        print(f"{Who(each.name, each.id)}: {count} photos have no picture: {fate}")
    typer.echo(
        f"People in {output}: {len(GalleryFile(output).people()):,}. Its model is {verifier.name}.", err=True
    )
    raise typer.Exit(1 if left else 0)
