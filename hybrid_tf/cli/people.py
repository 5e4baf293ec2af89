"""Commands that list and correct a gallery's people. They load no model."""

import json
from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.options import GalleryPath, Json, PersonId
from hybrid_tf.errors import HybridTFError
from hybrid_tf.gallery.file import GalleryFile
from hybrid_tf.gallery.names import Who
from hybrid_tf.verdict import EnrolledPhoto


def people(
    gallery: GalleryPath,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="List this person's photos.")] = None,
    person_id: PersonId = None,
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write that person's pictures into this new folder.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List who is enrolled, with their numbers of photos; or one person's photos.

    Example: hybrid-tf people club.db "Ann Lee"
    """
    file = GalleryFile(gallery)
    if name is not None or person_id is not None:
        photos = file.photos(Who(name or "", person_id))
        if output:
            _write_pictures(photos, output)
        _print_photos(photos, as_json)
        return
    if output:
        raise HybridTFError("--output: writes one person's pictures; give their name too")
    listed = file.people()
    if as_json:
        rows = [{"person": each.name, "photos": each.photos, "id": each.id} for each in listed]
        print(json.dumps({"people": rows, "model": file.model.name, "pictures": file.keeps_pictures}))
        return
    for each in listed:
        print(each.name, each.photos, *filter(None, [each.id]), sep="\t")
    if any(each.id for each in listed):
        typer.echo("The columns are the name, the number of photos and the id.", err=True)
    keeps = "keeps" if file.keeps_pictures else "does not keep"
    typer.echo(
        f"People: {len(listed):,}. The gallery's model is {file.model.name}. It {keeps} pictures.", err=True
    )


def _print_photos(photos: list[EnrolledPhoto], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"photos": [each.as_json() for each in photos]}))
        return
    for each in photos:
        date = f"{each.enrolled:%Y-%m-%d %H:%M}" if each.enrolled else "-"
        source = "".join(x if x.isprintable() else "?" for x in each.source)
        print(
            each.id, date, f"{each.quality:.2f}", "picture" if each.picture else "-", source or "-", sep="\t"
        )
    typer.echo(
        "The columns are the photo's id, its date in UTC, its quality, its picture and its source.", err=True
    )


def _write_pictures(photos: list[EnrolledPhoto], output: Path) -> None:
    from hybrid_tf.storage import staged

    if output.exists():
        raise HybridTFError(f"{output}: exists already; choose a new folder")
    with staged(output, private=True) as draft:
        draft.mkdir()
        for each in photos:
            if each.picture:
                (draft / f"{each.id}.jpg").write_bytes(each.picture)


def forget(
    gallery: GalleryPath,
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="Whom to erase.")] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="ID", help="Whom, by id; or which of the namesakes. Repeatable."),
    ] = None,
    photos: Annotated[
        list[str] | None,
        typer.Option("--photo", metavar="ID", help="Instead, erase just this photo. Repeatable."),
    ] = None,
) -> None:
    """Erase people, or single photos, from a gallery's file and from the cache of faces.

    Example: hybrid-tf forget club.db "Ann Lee"
    """
    file = GalleryFile(gallery)
    if bool(names or ids) == bool(photos):
        raise HybridTFError("give either people (forget GALLERY NAME) or photos (forget GALLERY --photo ID)")
    if photos:
        emptied = file.forget_photos(photos)
        typer.echo(f"Forgot photo {', '.join(photos)}.", err=True)
        whom = [each.who for each in emptied]
    else:
        whom = [each.who for each in file.forget(names or [], ids or [])]
        if not whom:
            typer.echo("Erased the traces that the last forget had left.", err=True)
    if whom:
        typer.echo(
            f"Forgot {', '.join(map(str, whom))}{', who had no other photo' if photos else ''}.", err=True
        )


def rename(
    gallery: GalleryPath,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The person's name now.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Their new name.")],
    merge: Annotated[
        bool, typer.Option("--merge", help="If NEW is enrolled, give them OLD's photos.")
    ] = False,
    person_id: PersonId = None,
    into: Annotated[str | None, typer.Option(metavar="ID", help="With --merge, the id of NEW.")] = None,
) -> None:
    """Give an enrolled person another name, or merge two.

    Example: hybrid-tf rename club.db Anne "Ann Lee" --merge
    """
    other = GalleryFile(gallery).rename(Who(old, person_id), new, merge, into)
    typer.echo(f"{old} is merged into {other.who}." if other else f"{old} is now {new}.", err=True)
