"""Two photos to a verdict."""

import itertools
import os
from pathlib import Path
from typing import get_args

import numpy as np
import tensorflow as tf

from hybrid_tf.errors import HybridTFError, NoFaceError, PhotoError
from hybrid_tf.faces.finding import Faces, find_faces
from hybrid_tf.faces.photos import Photo, photo_name, read_photo
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.manifest import BUNDLED_MODEL
from hybrid_tf.model.scoring import PairScorer, Scores
from hybrid_tf.verdict import Face, FaceChoice, Result

# Matching every face with every other takes the square of this many comparisons.
_MOST_FACES_MATCHED = 20


class Verifier:
    """Says whether two photos show the same person. Get one from `Verifier.load`; threads may share it."""

    def __init__(self, model: TrainedModel) -> None:
        self._score = PairScorer(model).score
        self._manifest = model.manifest

    @classmethod
    def load(cls, folder: str | os.PathLike[str] | None = None) -> "Verifier":
        """Loads a model folder, or the bundled model. Raises ModelError where it cannot."""
        return cls(TrainedModel.load(BUNDLED_MODEL if folder is None else Path(folder)))

    def verify(
        self,
        a: Photo,
        b: Photo,
        *,
        far: float | None = None,
        faces: FaceChoice = "prominent",
        explain: str | os.PathLike[str] | None = None,
    ) -> Result:
        """Compares two photos, each a path, bytes, PIL image or RGB uint8 array.

        Args:
            far: The share of strangers to accept, such as 0.01. Without it the threshold is 0.5.
            faces: Of several, take the most "prominent", demand "one", or take the "best" match.
            explain: Where to write a PNG of both faces and each region's vote.

        Raises:
            PhotoError: A photo cannot be read, has too many faces, or (as NoFaceError) has none.
            HybridTFError: The model has no threshold for `far`.
        """
        if faces not in get_args(FaceChoice):
            raise HybridTFError(f"faces={faces!r}: choose from {', '.join(get_args(FaceChoice))}")
        threshold = self._manifest.threshold_at(far)
        found = _faces_in(a, "the first photo", faces), _faces_in(b, "the second photo", faces)
        candidates = [[_take(each, row) for row in range(len(each.boxes))] for each in found]
        pairs = itertools.product(*(each if faces == "best" else each[:1] for each in candidates))
        scores, pair = max(((self._scores(*pair), pair) for pair in pairs), key=lambda x: x[0].probability[0])

        probability = float(scores.probability[0])
        first, second = (
            Face(tuple(map(round, chosen.boxes[0].tolist())), len(every.boxes))
            for chosen, every in zip(pair, found, strict=True)
        )
        result = Result(probability, probability > threshold, threshold, (first, second))
        if explain is not None:
            from hybrid_tf.explanation import draw_explanation  # Matplotlib is slow to import.

            draw_explanation(Path(explain), result, pair, scores, self._manifest.architecture.regions)
        return result

    def _scores(self, a: Faces, b: Faces) -> Scores:
        return self._score(*map(tf.constant, (a.images, a.landmarks, b.images, b.landmarks)))


def _faces_in(photo: Photo, place: str, choice: FaceChoice) -> Faces:
    name = photo_name(photo, place)
    faces = Faces(*map(np.asarray, find_faces(tf.constant(read_photo(photo, name)))))
    count = len(faces.boxes)
    if not count:
        raise NoFaceError(f"{name}: no face found; give a photo that shows an upright face clearly")
    if choice == "one" and count > 1:
        raise PhotoError(f"{name}: shows {count} faces where one was demanded; crop it to one")
    if choice == "best" and count > _MOST_FACES_MATCHED:
        raise PhotoError(
            f"{name}: shows {count} faces; crop it to {_MOST_FACES_MATCHED} or fewer for the best match"
        )
    return faces


def _take(faces: Faces, row: int) -> Faces:
    return Faces(*(part[row : row + 1] for part in faces))
