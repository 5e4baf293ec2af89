"""What a Verifier takes as one side of a pair, and what its errors call that."""

from collections.abc import Iterable

import numpy as np

from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.photos import Photo, photo_name
from hybrid_tf.faces.selection import clear_faces
from hybrid_tf.inference.scorer import Scorer
from hybrid_tf.inference.template import Template
from hybrid_tf.verdict import Face

Subject = Photo | Face | Template


def template_of(scorer: Scorer, face: Face | Template) -> Template:
    """Raises errors that lack a name, for `named` to add."""
    if isinstance(face, Template):
        scorer.check(face, "")
        return face
    if not face.aligned:
        raise PhotoError(": is a Face without its pixels; give one that Verifier.detect returned")
    return scorer.encode(clear_faces([face], ""))[0]


def is_one_subject(given: object) -> bool:
    """Paths, bytes, arrays and files can be iterated too, and are no list of photos."""
    is_photo = isinstance(given, str | bytes | bytearray | memoryview | np.ndarray) or hasattr(given, "read")
    return is_photo or not isinstance(given, Iterable)


def name_of(subject: object) -> str:
    return photo_name(subject)  # type: ignore[arg-type]


def name_or_place(name: str, position: int | None) -> str:
    return name or ("the photo" if position is None else f"the {('first', 'second')[position]} photo")


def named(error: PhotoError, name: str, position: int | None) -> PhotoError:
    """A copy of an error that lacks a name. A photo that has no `name` is called by its `position`."""
    copy = type(error)(f"{name_or_place(name, position)}{error}")
    copy.name, copy.position = name or None, position
    return copy
