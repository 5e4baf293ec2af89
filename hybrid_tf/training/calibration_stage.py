"""After training: the finished model scores impostor pairs, which places its false-accept thresholds."""

from dataclasses import replace

import numpy as np

from hybrid_tf.data.prepared import FaceSplit
from hybrid_tf.data.sampling import draw_strangers
from hybrid_tf.inference.scorer import Scorer
from hybrid_tf.model.calibration import Calibration
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.progress import progress_bar
from hybrid_tf.training.run import Run

_SPLIT = "calibration"


def calibrate(run: Run, model: Hybrid) -> None:
    """Leaves the model as it is where the recipe or the data offers no pairs."""
    if not (run.recipe.calibration_pairs and _SPLIT in run.data.split_names):
        return
    faces = run.data.split(_SPLIT)
    assert isinstance(faces, FaceSplit)
    pairs = draw_strangers(faces.people, run.recipe.calibration_pairs, run.random(_SPLIT))
    if not len(pairs.same):
        return
    probabilities: list[float] = []
    with progress_bar("Calibration", len(pairs.same)) as bar:
        for scores in Scorer(model).score_pairs(faces.images, faces.landmarks, pairs):
            probabilities += scores.probability.tolist()
            bar.advance(len(scores.probability))
    calibration = Calibration.of(len(np.unique(faces.people)), probabilities)
    model.describe_as(
        replace(model.info, calibration=calibration, seen=(*model.info.seen, run.data.seen(_SPLIT)))
    )
