"""The faces of a photo that are to be compared, or the error that says why it has none."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from hybrid_tf.errors import NoFaceError, PhotoError
from hybrid_tf.faces.finding import Faces, find_faces
from hybrid_tf.faces.photos import Photo, read_photo
from hybrid_tf.verdict import FaceChoice

# Matching every face with every other takes the square of this many comparisons.
_MOST_FACES_MATCHED = 20


class Candidates(NamedTuple):
    """`faces` are NumPy arrays: the most prominent face alone, or all. The photo shows `shown` faces."""

    faces: Faces
    shown: int

    def each(self) -> list[Faces]:
        return [Faces(*(part[row : row + 1] for part in self.faces)) for row in range(len(self.faces.boxes))]


def every_face(photo: Photo, name: str) -> Faces:
    faces = Faces(*map(np.asarray, find_faces(tf.constant(read_photo(photo, name)))))
    if not len(faces.boxes):
        raise NoFaceError(f"{name}: no face found; give a photo that shows a face clearly")
    return faces


def candidates_in(photo: Photo, name: str, choice: FaceChoice = "prominent") -> Candidates:
    faces = every_face(photo, name)
    count = len(faces.boxes)
    if choice == "one" and count > 1:
        raise PhotoError(f"{name}: shows {count} faces where one was demanded; crop it to one")
    if choice == "best" and count > _MOST_FACES_MATCHED:
        raise PhotoError(
            f"{name}: shows {count} faces; crop it to {_MOST_FACES_MATCHED} or fewer for the best match"
        )
    return Candidates(faces if choice == "best" else Faces(*(part[:1] for part in faces)), count)
