"""Two photos to a verdict."""

import os
from pathlib import Path
from typing import get_args

from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.choosing import candidates_in
from hybrid_tf.faces.photos import Photo, photo_name
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.manifest import BUNDLED_MODEL
from hybrid_tf.model.matching import best_matches
from hybrid_tf.model.scoring import PairScorer
from hybrid_tf.verdict import FaceChoice, Result


class Verifier:
    """Says whether two photos show the same person. Get one from `Verifier.load`; threads may share it."""

    def __init__(self, model: TrainedModel) -> None:
        self._scorer = PairScorer(model)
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
        first = candidates_in(a, photo_name(a, "the first photo"), faces)
        second = candidates_in(b, photo_name(b, "the second photo"), faces)
        [match] = best_matches(self._scorer, [(first, second)])
        result = match.result(threshold)
        if explain is not None:
            from hybrid_tf.explanation import draw_explanation  # Matplotlib is slow to import.

            regions = self._manifest.architecture.regions
            draw_explanation(Path(explain), result, match.faces, match.scores, regions)
        return result
