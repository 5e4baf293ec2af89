"""From people's photos to their templates in a gallery."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.photos import content_hash, photo_content
from hybrid_tf.gallery.agreement import mismatches
from hybrid_tf.gallery.face_picking import pick_faces
from hybrid_tf.gallery.file import GalleryFile, Member, StoredPhoto
from hybrid_tf.gallery.names import Who
from hybrid_tf.gallery.pictures import pack_picture
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.subjects import Subject, encoded, name_of
from hybrid_tf.inference.template import Template, pack_face
from hybrid_tf.people.collection import person_key
from hybrid_tf.threads import map_in_threads
from hybrid_tf.verdict import Enrollment, Face


class NamedFace(NamedTuple):
    """A face that was picked from a photo, and what that photo is called."""

    face: Face
    name: str


class _Photo(NamedTuple):
    """`faces` has the picture, if any, of each clear face. A photo that is enrolled already has none."""

    who: Who
    name: str
    hash: bytes = b""
    faces: Sequence[tuple[Template, bytes | None]] = ()
    is_group: bool = False
    reason: str | None = None


def enroll_photos(
    file: GalleryFile, engine: Engine, albums: Iterable[tuple[Who, Iterable[Subject]]], force: bool
) -> Iterator[list[Enrollment]]:
    """Yields each person's outcomes, once they are saved."""
    keeps_pictures = file.keeps_pictures
    photos = (
        (who, member, x) for who, album in albums for member in [file.member_to_enroll(who)] for x in album
    )
    read = map_in_threads(lambda each: _read(file, engine, keeps_pictures, *each), photos)
    for _, album in itertools.groupby(read, lambda x: (x.who.id, person_key(x.who.name))):
        yield _enroll(file, engine, list(album), force)


def _read(
    file: GalleryFile,
    engine: Engine,
    keeps_pictures: bool,
    who: Who,
    member: Member | None,
    given: Subject | NamedFace,
) -> _Photo:
    subject, name = given if isinstance(given, NamedFace) else (given, name_of(given))
    photo = _Photo(who, name.encode(errors="replace").decode())
    try:
        if isinstance(subject, Face | Template):
            found, is_group = encoded(engine, subject), False
            key = content_hash(pack_face(subject) if isinstance(subject, Face) else subject.to_bytes())
        else:
            key = content_hash(content := photo_content(subject))
            if member and file.has_photo(member, key):
                return photo._replace(hash=key)
            found = encoded(engine, content, "best")
            is_group = found.faces[0].count > 1
    except PhotoError as error:
        return photo._replace(reason=error.reason)
    pictures = (pack_picture(x.aligned) if keeps_pictures and x.aligned else None for x in found.faces)
    templates = found.templates
    if file.has_guest:  # With its pixels, the gallery's own model can read it too.
        templates = [replace(x, face=face) for x, face in zip(templates, found.faces, strict=True)]
    return photo._replace(hash=key, faces=list(zip(templates, pictures, strict=True)), is_group=is_group)


def _enroll(file: GalleryFile, engine: Engine, album: list[_Photo], force: bool) -> list[Enrollment]:
    member = file.member_to_enroll(album[0].who)
    who, stored = (member.who, file.stored_photos(member.number)) if member else (album[0].who, [])
    if person_key(who.name) != person_key(album[0].who.name):
        reason = f"the id {who.id} is {who.name}'s; give that name, or another id"
        return [Enrollment(x.who.name, x.name, "rejected", reason, id=who.id) for x in album]
    hashes = {each.hash for each in stored}
    offered = {x.hash: x for x in reversed(album) if x.faces and x.hash not in hashes}
    faces = _chosen_faces(engine, [each.template for each in stored], list(offered.values())[::-1], force)

    now, new = datetime.now(UTC).isoformat(timespec="seconds"), []
    for key, face in faces.items():
        if isinstance(face, Template):
            picture = next(picture for template, picture in offered[key].faces if template is face)
            new.append(StoredPhoto(key, offered[key].name, now, face, picture))
    ids = file.add(who, new) if new else {}

    def outcome(photo: _Photo) -> Enrollment:
        face = faces.get(photo.hash, photo.reason)
        if isinstance(face, str):
            return Enrollment(who.name, photo.name, "rejected", face, id=who.id, can_force=not photo.reason)
        if not (face and (number := ids.pop(photo.hash, None))):
            return Enrollment(who.name, photo.name, "already enrolled", id=who.id)
        box, weakness = face.face.box, face.face.weakness
        return Enrollment(
            who.name, photo.name, "enrolled", box=box, id=who.id, photo_id=number, weakness=weakness
        )

    return list(map(outcome, album))


def _chosen_faces(
    engine: Engine, known: list[Template], photos: list[_Photo], force: bool
) -> dict[bytes, Template | str]:
    """By hash, each photo's face or why none is taken."""
    alone = {x.hash: x.faces[0][0] for x in photos if not x.is_group}
    reasons = {} if force else mismatches(engine, known, list(alone.values()))
    chosen = {key: reasons.get(number, face) for number, (key, face) in enumerate(alone.items())}
    if groups := {x.hash: [face for face, _ in x.faces] for x in photos if x.is_group}:
        sure = [*known, *(face for face in chosen.values() if isinstance(face, Template))]
        for key, face in pick_faces(engine, sure, groups).items():
            if isinstance(face, str):
                count = groups[key][0].face.count
                face = groups[key][0] if force else f"shows {count} faces, and {face}"
            chosen[key] = face
    return {photo.hash: chosen[photo.hash] for photo in photos}
