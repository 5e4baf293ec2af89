"""Two photos to a verdict."""

import os
from pathlib import Path
from typing import Any, get_args

from hybrid_tf.errors import HybridTFError, PhotoError
from hybrid_tf.faces.choosing import Candidates, candidates_in
from hybrid_tf.faces.photos import Photo, photo_name
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.manifest import BUNDLED_MODEL
from hybrid_tf.model.matching import best_matches
from hybrid_tf.model.scoring import PairScorer
from hybrid_tf.runtime import claim_tensorflow
from hybrid_tf.verdict import FaceChoice, Result


class Verifier:
    """Says whether two photos show the same person. Get one from `Verifier.load`; threads may share it."""

    def __init__(self, model: TrainedModel) -> None:
        self._model = model
        self._scorer: PairScorer | None = PairScorer(model)

    def __getstate__(self) -> dict[str, Any]:
        # Rebuilt on first use: a pool waits for ever on a task that fails while it is unpickled.
        return vars(self) | {"_scorer": None}

    @classmethod
    def load(cls, folder: str | os.PathLike[str] | None = None) -> "Verifier":
        """Loads a model folder, or the bundled model. Raises ModelError where it cannot."""
        claim_tensorflow()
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
        """Compares two photos, each a path, bytes, an open file, a PIL image or an array.

        Args:
            far: The share of strangers to accept, such as 0.01. Without it the threshold is 0.5.
            faces: Of several, take the most "prominent", demand "one", or take the "best" match.
            explain: Where to write a PNG of both faces and each region's vote.

        Raises:
            PhotoError: A photo cannot be read, has too many faces, or (as NoFaceError) has none.
            HybridTFError: The model has no threshold for `far`.
        """
        claim_tensorflow()
        if faces not in get_args(FaceChoice):
            raise HybridTFError(f"faces={faces!r}: choose from {', '.join(get_args(FaceChoice))}")
        manifest = self._model.manifest
        manifest.threshold_at(far)
        self._scorer = self._scorer or PairScorer(self._model)
        [match] = best_matches(self._scorer, [(_candidates(a, 0, faces), _candidates(b, 1, faces))])
        result = match.result(match.threshold(manifest, far))
        if explain is not None:
            from hybrid_tf.explanation import draw_explanation  # Matplotlib is slow to import.

            draw_explanation(Path(explain), result, match.faces, match.scores, manifest.architecture.regions)
        return result


def _candidates(photo: Photo, position: int, choice: FaceChoice) -> Candidates:
    name = photo_name(photo)
    try:
        return candidates_in(photo, name or f"the {('first', 'second')[position]} photo", choice)
    except PhotoError as error:
        error.position, error.name = position, name or None
        raise
