"""After training: the finished model scores strangers, which places its false-accept thresholds."""

from dataclasses import replace

import numpy as np

from hybrid_tf.data.prepared import FaceSplit
from hybrid_tf.data.sampling import draw_strangers
from hybrid_tf.model.calibration import Calibration
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.scoring import PairScorer
from hybrid_tf.progress import progress_bar
from hybrid_tf.training.run import Run

_SPLIT = "calibration"


def calibrated(run: Run, model: TrainedModel) -> TrainedModel:
    """The model as it is, where the recipe or the data offers no pairs."""
    if not (run.recipe.calibration_pairs and _SPLIT in run.data.split_names):
        return model
    faces = run.data.split(_SPLIT)
    assert isinstance(faces, FaceSplit)
    pairs = draw_strangers(faces.people, run.recipe.calibration_pairs, run.random(_SPLIT))
    if not len(pairs.same):
        return model
    probabilities: list[float] = []
    with progress_bar("Calibration", len(pairs.same)) as bar:
        for batch in PairScorer(model).score_pairs(faces.images, faces.landmarks, pairs):
            probabilities += batch.tolist()
            bar.advance(len(batch))
    manifest = replace(
        model.manifest,
        calibration=Calibration.of(len(np.unique(faces.people)), probabilities),
        seen=(*model.manifest.seen, run.seen(_SPLIT)),
    )
    return replace(model, manifest=manifest)
