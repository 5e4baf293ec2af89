"""Aligning a benchmark's photos as the Verifier does."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hybrid_tf.faces.geometry import CANVAS_SHAPE
from hybrid_tf.faces.selection import faces_in
from hybrid_tf.threads import map_in_threads


def aligned_photos(photos: Sequence[Path]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether each photo shows a clear face, and the image and landmarks of its first (else a blank)."""
    found, landmarks = np.zeros(len(photos), bool), np.zeros((len(photos), 5, 2), np.float32)
    images = np.zeros((len(photos), *CANVAS_SHAPE), np.uint8)
    for number, faces in enumerate(map_in_threads(lambda x: faces_in(x, only_first=True), photos)):
        if faces and faces[0].aligned:
            found[number], (images[number], landmarks[number]) = not faces[0].flaw, faces[0].aligned
    return found, images, landmarks
