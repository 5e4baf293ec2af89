"""The faces of a photo, and the selection of those that are to be compared."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from hybrid_tf.errors import NoFaceError, PhotoError, PoorFaceError
from hybrid_tf.faces.detector import find_faces
from hybrid_tf.faces.flaws import FLAWS, advice_on, graded
from hybrid_tf.faces.photos import Photo, read_photo
from hybrid_tf.faces.quality import assess
from hybrid_tf.verdict import Aligned, Face, FaceChoice

# Matching every face with every other takes the square of this many comparisons.
_MAX_FACES_MATCHED = 20


def faces_in(photo: Photo, name: str) -> list[Face]:
    """Every face, aligned, with the most prominent first."""
    found = [np.asarray(part) for part in find_faces(tf.constant(read_photo(photo, name)))]
    if not len(found[0]):
        return []
    grades = [np.asarray(part) for part in assess(tf.constant(found[1]), tf.constant(found[0]))]
    return [
        Face(
            box=tuple(map(round, box.tolist())),
            count=len(found[0]),
            landmarks=tuple((round(x, 1), round(y, 1)) for x, y in photo_landmarks.tolist()),
            confidence=float(confidence),
            pixels=Aligned(image.copy(), landmarks.copy()),
            **graded(float(quality), FLAWS[flaw]),
        )
        for box, image, landmarks, confidence, photo_landmarks, quality, flaw in zip(
            *found, *grades, strict=True
        )
    ]


def no_face(name: str) -> NoFaceError:
    return NoFaceError(f"{name}: no face found; give a photo that shows a face clearly")


def select_faces(faces: list[Face], choice: FaceChoice, name: str) -> list[Face]:
    """Returns the most prominent face alone or, for the "best" match, all of them."""
    if not faces:
        raise no_face(name)
    if choice == "one" and len(faces) > 1:
        raise PhotoError(f"{name}: shows {len(faces)} faces; crop it to one")
    if choice == "best" and len(faces) > _MAX_FACES_MATCHED:
        raise PhotoError(
            f"{name}: shows {len(faces)} faces; crop it to {_MAX_FACES_MATCHED} or fewer for the best match"
        )
    return faces if choice == "best" else faces[:1]


def clear_faces(faces: Sequence[Face], name: str) -> list[Face]:
    """Those of a photo's selected faces that show enough to be compared."""
    if clear := [face for face in faces if not face.flaw]:
        return clear
    raise PoorFaceError(f"{name}: the face is {faces[0].flaw}; {advice_on(faces[0].flaw)}")


def usable_faces(photo: Photo, choice: FaceChoice, name: str) -> list[Face]:
    """The faces of a photo that are to be compared. It raises where there is none."""
    return clear_faces(select_faces(faces_in(photo, name), choice, name), name)
