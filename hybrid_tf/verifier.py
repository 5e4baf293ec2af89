"""Two photos to a verdict."""

import os
from dataclasses import dataclass
from pathlib import Path

from hybrid_tf.errors import NoFaceError
from hybrid_tf.faces.alignment import AlignedFace, align_photo
from hybrid_tf.faces.photos import Photo, photo_name, read_photo
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.manifest import BUNDLED_MODEL
from hybrid_tf.model.scoring import PairScorer


@dataclass(frozen=True)
class Result:
    """The probability that two photos show one person, and whether it passes the model's threshold."""

    probability: float
    same: bool


class Verifier:
    """Says whether two photos show the same person. Get one from `Verifier.load`."""

    def __init__(self, model: TrainedModel) -> None:
        self._score = PairScorer(model).score
        self._threshold = model.manifest.threshold

    @classmethod
    def load(cls, folder: str | os.PathLike[str] | None = None) -> "Verifier":
        """Loads a model folder, or the bundled model. Raises ModelError where it cannot."""
        return cls(TrainedModel.load(BUNDLED_MODEL if folder is None else Path(folder)))

    def verify(self, a: Photo, b: Photo) -> Result:
        """Compares the most prominent face of each: a path, bytes, PIL image or RGB uint8 array.

        Raises:
            PhotoError: A photo cannot be read, or (as NoFaceError) shows no face.
        """
        faces = _face_in(a, photo_name(a, "the first photo")), _face_in(b, photo_name(b, "the second photo"))
        inputs = [tensor[None] for face in faces for tensor in (face.image, face.landmarks)]
        probability = float(self._score(*inputs).probability[0])
        return Result(probability, probability > self._threshold)


def _face_in(photo: Photo, name: str) -> AlignedFace:
    found, face = align_photo(read_photo(photo, name))
    if not found:
        raise NoFaceError(f"{name}: no face found; give a photo that shows an upright face clearly")
    return face
