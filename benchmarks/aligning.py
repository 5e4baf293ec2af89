"""Aligning a benchmark's photos as the Verifier does."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hybrid_tf.faces.detector import find_faces, first_face
from hybrid_tf.faces.photos import read_photo
from hybrid_tf.faces.quality import assess


def aligned_photos(photos: Sequence[Path]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether each photo shows a clear face, and the image and landmarks of its first (else a blank)."""
    found, firsts = [], []
    for photo in photos:
        faces = find_faces(read_photo(photo, str(photo)))
        firsts.append(first_face(faces))
        found.append(bool(assess(firsts[-1].images, firsts[-1].boxes)[0] > 0))  # A blank has quality 0 too.
    _, images, landmarks, *_ = map(np.concatenate, zip(*firsts, strict=True))
    return np.array(found), images, landmarks
