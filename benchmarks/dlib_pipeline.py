"""dlib's own way from a photo to an embedding: its HOG detector, five landmarks, and its ResNet."""

import functools
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from hybrid_tf.presets.dlib_file import FILE_NAME

# The distance below which dlib calls two faces the same.
DLIB_THRESHOLD = 0.6


def packaged_file(name: str = FILE_NAME) -> Path:
    """A copy of one of dlib's models, for tests and benchmarks only."""
    package = metadata.distribution("face_recognition_models")
    return Path(str(package.locate_file(f"face_recognition_models/models/{name}")))


@functools.cache
def _models() -> tuple[Any, Any, Any]:
    import dlib

    landmarks = dlib.shape_predictor(str(packaged_file("shape_predictor_5_face_landmarks.dat")))
    return dlib.get_frontal_face_detector(), landmarks, dlib.face_recognition_model_v1(str(packaged_file()))


def dlib_embedding(photo: Path, enlargements: int) -> np.ndarray:
    """Of the face at the photo's centre. Where the detector finds none there, of the central quarter."""
    import dlib

    (detect, find_landmarks, resnet), pixels = _models(), dlib.load_rgb_image(str(photo))
    centre, side = dlib.get_rect(pixels).center(), len(pixels) // 2
    central = (box for box in detect(pixels, enlargements) if box.contains(centre))
    box = next(central, dlib.centered_rect(centre, side, side))
    return np.array(resnet.compute_face_descriptor(pixels, find_landmarks(pixels, box)))
