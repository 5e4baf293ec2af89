"""From people's photos to their templates in a gallery."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hybrid_tf.data.collection import person_key
from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.photos import content_hash, photo_content
from hybrid_tf.faces.selection import usable_faces
from hybrid_tf.inference.face_picking import pick_faces
from hybrid_tf.inference.gallery_file import GalleryFile
from hybrid_tf.inference.pooling import pooled_vector
from hybrid_tf.inference.scorer import Scorer
from hybrid_tf.inference.subjects import Subject, name_of, template_of
from hybrid_tf.inference.template import Template, pack_face
from hybrid_tf.runtime import map_in_threads
from hybrid_tf.verdict import Enrollment, Face


class _Photo(NamedTuple):
    """`found` is its clear faces, why it has none, or None where it is enrolled already."""

    person: str
    name: str
    hash: bytes
    found: Sequence[Template] | str | None
    is_group: bool = False


def enroll_photos(
    file: GalleryFile, scorer: Scorer, photos: Iterable[tuple[str, Subject]]
) -> Iterator[list[tuple[Enrollment, bytes]]]:
    """Takes names and photos, each person's together. Yields each person's outcomes and photo hashes."""
    read = map_in_threads(lambda each: _read(file, scorer, *each), photos)
    for _, album in itertools.groupby(read, lambda photo: person_key(photo.person)):
        yield _enroll(file, scorer, list(album))


def _read(file: GalleryFile, scorer: Scorer, person: str, subject: Subject) -> _Photo:
    name = name_of(subject)
    try:
        if isinstance(subject, Face | Template):
            template = template_of(scorer, subject)
            packed = pack_face(subject) if isinstance(subject, Face) else subject.to_bytes()
            return _Photo(person, name, content_hash(packed), [template])
        content = photo_content(subject, "")
        if file.has_photo(person, key := content_hash(content)):
            return _Photo(person, name, key, None)
        faces = usable_faces(content, "best", "")
        return _Photo(person, name, key, scorer.encode(faces), faces[0].count > 1)
    except PhotoError as error:
        return _Photo(person, name, b"", str(error).removeprefix(": "))


def _enroll(file: GalleryFile, scorer: Scorer, album: list[_Photo]) -> list[tuple[Enrollment, bytes]]:
    stored = file.person(album[0].person)
    person, known = (stored.name, stored.templates) if stored else (album[0].person, {})
    usable = [(x, x.found) for x in album if isinstance(x.found, list) and x.hash not in known]
    new = {photo.hash: faces[0] for photo, faces in usable if not photo.is_group}
    groups = {photo.hash: faces for photo, faces in usable if photo.is_group}
    picked = pick_faces(scorer, [*known.values(), *new.values()], groups) if groups else {}
    new |= {key: each for key, each in picked.items() if isinstance(each, Template)}
    if new:
        file.add(person, new, lambda templates: pooled_vector(scorer, templates))

    outcomes = []
    for photo in album:
        if template := new.pop(photo.hash, None):
            outcome = Enrollment(person, photo.name, "enrolled", box=template.face.box)
        elif isinstance(photo.found, str):
            outcome = Enrollment(person, photo.name, "rejected", photo.found)
        elif isinstance(cause := picked.get(photo.hash), str):
            count = groups[photo.hash][0].face.count
            outcome = Enrollment(person, photo.name, "rejected", f"shows {count} faces, and {cause}")
        else:
            outcome = Enrollment(person, photo.name, "already enrolled")
        outcomes.append((outcome, photo.hash))
    return outcomes
