"""After training: the finished model scores impostor pairs, which places its false-accept thresholds."""

import math
from dataclasses import replace

import numpy as np

from hybrid_tf.data.augmentation import AugmentedSplit, Mix
from hybrid_tf.data.prepared import FaceSplit
from hybrid_tf.data.sampling import Pairs, draw_strangers
from hybrid_tf.inference.scorer import Scorer
from hybrid_tf.model.calibration import Calibration
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.progress import progress_bar
from hybrid_tf.training.run import Run

_SPLIT = "calibration"
# As a share of the recipe's calibration pairs.
_POOR_SHARE = 0.2


def calibrate(run: Run, model: Hybrid) -> None:
    """Leaves the model as it is where the recipe or the data offers no pairs.

    An adapted model may have no people set aside. It then takes those that it was adapted on, and because
    it knows them too well, no threshold that is lower than its parent's.
    """
    inherited = (parent := run.parent_model()) and parent.info.calibration
    has_own = _SPLIT in run.data.split_names
    if not (run.recipe.calibration_pairs and (has_own or inherited)):
        return
    faces, scorer = run.data.split(_SPLIT if has_own else "convnet"), Scorer(model)
    if not isinstance(faces, FaceSplit):
        return
    pairs = draw_strangers(faces.people, run.recipe.calibration_pairs, run.random(_SPLIT))
    if not len(pairs.same):
        return
    calibration = _scored("Calibration", scorer, faces, pairs)
    if run.recipe.augmentation:
        rng = run.random(_SPLIT, "poor")
        poor = AugmentedSplit(faces, np.arange(faces.size), 0, run.recipe.augmentation.poor_copies, rng)
        pairs = poor.draw(math.ceil(_POOR_SHARE * len(pairs.same)), rng, Mix(1, poor_genuine_share=0))
        calibration = calibration.at_least_as_strict_as(
            _scored("Calibration, poor faces", scorer, poor, pairs)
        )
    if inherited and not has_own:
        calibration = calibration.at_least_as_strict_as(inherited)
    seen = (run.data.seen(_SPLIT),) if has_own else ()
    model.describe_as(replace(model.info, calibration=calibration, seen=model.info.seen + seen))


def _scored(title: str, scorer: Scorer, faces: FaceSplit, pairs: Pairs) -> Calibration:
    probabilities: list[float] = []
    with progress_bar(title, len(pairs.same)) as bar:
        for scores in scorer.score_pairs(faces.images, faces.landmarks, pairs):
            probabilities += scores.probability.tolist()
            bar.advance(len(scores.probability))
    return Calibration.of(len(np.unique(faces.people)), probabilities)
