"""Writing a gallery's people into a new gallery for another model, from the faces that it keeps."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hybrid_tf.errors import GalleryError
from hybrid_tf.gallery.database import ModelRecord
from hybrid_tf.gallery.file import GalleryFile, Member, StoredPhoto
from hybrid_tf.gallery.index import GalleryIndex
from hybrid_tf.gallery.pictures import unpack_picture
from hybrid_tf.inference.engine import Engine
from hybrid_tf.storage import staged
from hybrid_tf.threads import map_in_threads
from hybrid_tf.verdict import LeftBehind


def migrate(
    old: GalleryFile, engine: Engine, output: Path, on_progress: Callable[[int], None]
) -> list[LeftBehind]:
    """Photos keep their ids, sources and dates. Returns the people of whom some could not be moved."""
    taken = GalleryError(f"{output}: exists already; choose a new name for the new gallery")
    if output.exists():
        raise taken

    def moved(member: Member) -> list[StoredPhoto]:
        photos = []
        for photo in old.stored_photos(member.number):
            # The template of a model with ConvNets holds the face itself.
            if pixels := photo.template.face.aligned or (photo.picture and unpack_picture(photo.picture)):
                [template] = engine.encode([replace(photo.template.face, pixels=pixels)])
                photos.append(photo._replace(template=replace(template, alignment=photo.template.alignment)))
        return photos

    members, left = old.members(), []
    with staged(output, private=True) as draft:
        new = GalleryFile(draft, ModelRecord.of(engine.preset), old.keeps_pictures)
        for member, photos in zip(members, map_in_threads(moved, members), strict=True):
            if photos:
                new.add(member.who, photos, is_new=True)
            if len(photos) < member.photos:
                left.append(LeftBehind(member.name, member.id, member.photos - len(photos), len(photos)))
            on_progress(member.photos)
        if members and not new.members():
            raise GalleryError(
                f"{old.path}: keeps no picture of anyone, such as {members[0].name}, so nobody can be moved; "
                "enroll the photos again into a new gallery"
            )
        GalleryIndex(new, engine).save()
        try:
            # Renaming would replace what another command has written meanwhile. Only one can create the name.
            output.touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            raise taken from None
    return left
