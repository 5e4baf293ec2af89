"""What a Verifier takes as one side of a pair, and the one way from that to templates."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.photos import Photo, photo_name
from hybrid_tf.faces.selection import clear_faces, usable_faces
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.template import Template
from hybrid_tf.verdict import Face, FaceChoice

Subject = Photo | Face | Template


class Encoded(NamedTuple):
    """`faces` are those of the `templates`. They keep their pixels, which a template may drop."""

    templates: list[Template]
    faces: list[Face]


def encoded(engine: Engine, subject: Subject, choice: FaceChoice = "prominent") -> Encoded:
    """The faces that are to be compared. It raises a PhotoError where there is none."""
    if isinstance(subject, Template):
        return Encoded([engine.check(subject)], [subject.face])
    if isinstance(subject, Face) and not subject.aligned:
        raise PhotoError("is a Face without its pixels", "give one that Verifier.detect returned")
    faces = clear_faces([subject]) if isinstance(subject, Face) else usable_faces(subject, choice)
    return Encoded(engine.encode(faces), faces)


def is_one_subject(given: object) -> bool:
    """Paths, bytes, arrays and files can be iterated too, and are no list of photos."""
    is_photo = isinstance(given, str | bytes | bytearray | memoryview | np.ndarray) or hasattr(given, "read")
    return is_photo or not isinstance(given, Iterable)


def name_of(subject: object) -> str:
    return photo_name(subject)  # type: ignore[arg-type]
