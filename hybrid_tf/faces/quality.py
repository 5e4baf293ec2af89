"""How much of a face an aligned image shows. `export/face_graphs.py` has the measures."""

from typing import Any

import numpy as np

from hybrid_tf.faces.flaws import ALIGNED_FAULTS, FLAWS, graded
from hybrid_tf.faces.networks import face_graph


def assess(image: np.ndarray, landmarks: np.ndarray, box: Any) -> dict[str, Any]:
    """The `quality`, `flaw` and `weakness` of an aligned face, which has this `box` in its photo."""
    quality, flaw = face_graph("assess")(image, landmarks, np.asarray(box, np.float32))
    return graded(float(quality), FLAWS[flaw])


def aligned_fault(image: np.ndarray, landmarks: np.ndarray) -> str:
    """Why what a client aligned is no face, or ""."""
    return ALIGNED_FAULTS[face_graph("aligned_fault")(image, landmarks)[0]]
