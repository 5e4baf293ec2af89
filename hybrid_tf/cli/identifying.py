"""Commands that keep a gallery of people, and name the faces in photos."""

import json
from collections import Counter
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from hybrid_tf.cli.options import GalleryModel, Json, Threshold, gallery_model
from hybrid_tf.data.folders import photos_under
from hybrid_tf.data.sources import read_people_to_enroll
from hybrid_tf.errors import HybridTFError, PhotoError
from hybrid_tf.inference.gallery_file import GalleryFile, checked_name
from hybrid_tf.inference.thresholds import GALLERY, check_choice_of_threshold
from hybrid_tf.progress import progress_bar
from hybrid_tf.runtime import map_in_threads, start_tensorflow, without_tracing
from hybrid_tf.verdict import Enrollment, Identification

GalleryPath = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's file, such as club.db.")]
# Tracing takes seconds, and then handles each photo several times as fast.
_MAX_UNTRACED_PHOTOS = 3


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
    model: GalleryModel = None,
    as_json: Json = False,
) -> None:
    """Add people to a gallery, and create it if need be.

    Exits with 2 if no photo could be used.

    Example: hybrid-tf enroll club.db people --model dlib_resnet
    """
    folder = gallery_model(gallery, model, may_be_new=True)
    people, skipped = _albums(sources, name)
    start_tensorflow()
    from hybrid_tf import Gallery, Verifier

    verifier, count = Verifier.load(folder), sum(map(len, people.values()))
    with (
        without_tracing() if count <= _MAX_UNTRACED_PHOTOS else nullcontext(),
        progress_bar("Enrolling", count) as bar,
    ):
        outcomes = Gallery.open(gallery, verifier).enroll_people(people, bar.advance) + skipped
    statuses = Counter(each.status for each in outcomes)
    for each in outcomes:
        if as_json:
            print(json.dumps(asdict(each)))
        elif each.reason:
            print(f"{each.photo}: rejected: {each.reason}")
        elif each.resembles:
            print(f"{each.photo}: enrolled as {each.person}, but looks more like {each.resembles}; check it")
    if set(statuses) == {"rejected"}:
        raise HybridTFError(f"{gallery}: nobody was enrolled, because every photo was rejected")
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    typer.echo(f"Photos: {counts}. The gallery's model is {verifier.name}.", err=True)


def _photos_in(paths: list[Path]) -> list[Path]:
    photos = [each for path in paths for each in (photos_under(path).photos if path.is_dir() else [path])]
    if not photos:
        raise HybridTFError(f"{paths[0]}: holds no photos; give photos, or a folder of them")
    return photos


def _albums(sources: list[Path], name: str | None) -> tuple[dict[str, list[Path]], list[Enrollment]]:
    """Each person's photos, and the entries that have no usable label."""
    if name is not None:
        return {checked_name(name): _photos_in(sources)}, []
    if len(sources) > 1:
        raise HybridTFError("give one folder or manifest of people, or one person's photos with --name NAME")
    collection, albums = read_people_to_enroll(sources[0]), dict[str, list[Path]]()
    for note in collection.notes:
        typer.echo(note, err=True)
    skipped = [Enrollment("", each.name, "rejected", each.reason) for each in collection.rejects]
    for photo in collection.photos:
        try:
            albums.setdefault(checked_name(photo.person), []).append(Path(photo.path))
        except HybridTFError as error:
            skipped.append(Enrollment("", photo.name, "rejected", str(error)))
    return albums, skipped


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
    folder, photos = gallery_model(gallery, model), _photos_in(photos)
    check_choice_of_threshold(far, threshold)
    start_tensorflow()
    from hybrid_tf import Gallery, Verifier

    verifier = Verifier.load(folder)
    opened, caveats = Gallery.open(gallery, verifier), set()
    opened.check_rate(far)

    def outcome(photo: Path) -> tuple[list[Identification], str | None, str | None]:
        try:
            return *opened.identify_with_caveat(photo, far, threshold), None
        except PhotoError as error:
            return [], None, str(error)

    failed, is_anyone_named = 0, False
    with without_tracing() if len(photos) <= _MAX_UNTRACED_PHOTOS else nullcontext():
        for photo, (faces, caveat, error) in zip(photos, map_in_threads(outcome, photos), strict=True):
            if caveat and caveat not in caveats:
                caveats.add(caveat)
                typer.echo(caveat, err=True)
            line: dict[str, Any] = {"photo": str(photo), "error": error, "faces": list(map(asdict, faces))}
            line |= {"model": verifier.name, "warning": caveat}
            print(json.dumps(line) if as_json else error or _in_words(photo, faces), flush=True)
            failed += bool(error)
            is_anyone_named |= any(face.person is not None for face in faces)
    if failed:
        raise HybridTFError(f"{failed:,} of {len(photos):,} photos could not be read")
    raise typer.Exit(0 if is_anyone_named else 1)


def _grounds(face: Identification) -> str:
    if face.flaw:
        return f"the face is {face.flaw}"
    if face.person:
        return f"probability {face.probability:.4f}"
    weakness = f"; the face is {face.weakness}" if face.weakness else ""
    return (
        f"the nearest person has probability {face.probability:.4f}, and needs {face.threshold:.4f}{weakness}"
    )


def _in_words(photo: Path, faces: list[Identification]) -> str:
    lines = [f"{photo}: {x.person or 'unknown'} ({_grounds(x)}) in the box {x.box}" for x in faces]
    return "\n".join(lines) or f"{photo}: no face found"


def people(gallery: GalleryPath, as_json: Json = False) -> None:
    """List who is enrolled, with their numbers of photos.

    Example: hybrid-tf people club.db
    """
    file = GalleryFile(gallery)
    listed = file.people()
    if as_json:
        rows = [{"person": name, "photos": count} for name, count in listed.items()]
        print(json.dumps({"people": rows, "model": file.model.name}))
        return
    for name, count in listed.items():
        print(f"{name}\t{count}")
    typer.echo(f"People: {len(listed):,}. The gallery's model is {file.model.name}.", err=True)


def forget(
    gallery: GalleryPath,
    names: Annotated[list[str], typer.Argument(metavar="NAME", help="Whom to erase.")],
) -> None:
    """Erase people's names and faces from a gallery's file.

    Example: hybrid-tf forget club.db "Ann Lee"
    """
    GalleryFile(gallery).forget(names)
    typer.echo(f"Forgot {', '.join(names)}.", err=True)
