"""After training: the finished model scores impostor pairs, which places its false-accept thresholds."""

import math
from dataclasses import replace

import numpy as np

from hybrid_tf.data.split import FaceSplit
from hybrid_tf.inference.engine import Engine
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.people.sampling import draw_strangers, first_photos, repeated_people
from hybrid_tf.presets.calibration import Rescaling
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.training.impostors import Calibrations, Impostors
from hybrid_tf.training.run import Run

_SPLIT = "calibration"
_PHOTOS_PER_PERSON, _MAX_FACES = 10, 4_000
# A parent's thresholds for rarer false accepts say too little about weights that have changed.
_MAX_INHERITED_PAIRS = 30_000


def calibrate(run: Run, model: Hybrid) -> None:
    """Leaves the model as it is where the recipe or the data offers no pairs.

    An adapted model may have no people set aside. It then takes those that it was adapted on, and because
    it knows them too well, no threshold that is lower than its parent's.
    """
    inherited = parent.info if (parent := run.parent_model()) and parent.info.calibration else None
    has_own = _SPLIT in run.data.split_names
    if not (run.recipe.calibration_pairs and (has_own or inherited)):
        return
    split = run.data.split(_SPLIT if has_own else "convnet")
    if not isinstance(split, FaceSplit):
        return
    faces = _with_more_faces(run, split) if has_own else split
    pairs = draw_strangers(faces.people, run.recipe.calibration_pairs, run.random(_SPLIT))
    if not len(pairs.same):
        return
    impostors = Impostors(Engine(model.as_stored()), faces, run.random(_SPLIT, "sample"))
    placed, info = impostors.with_hard_pairs(impostors.calibration("Calibration", pairs)), model.info
    if inherited and not has_own:
        placed = _no_lower_than(inherited, placed, info.rescaling)
    seen = (run.data.seen(_SPLIT),) if has_own else ()
    model.describe_as(replace(info.calibrated(*placed), seen=tuple(dict.fromkeys(info.seen + seen))))


def _no_lower_than(parent: ModelInfo, own: Calibrations, rescaling: Rescaling | None) -> Calibrations:
    """The parent's thresholds are on the scale of its own rescaling, which the new model does not inherit."""
    assert parent.calibration and parent.among_random_strangers
    floors = parent.calibration, parent.among_random_strangers
    count = max(own.calibration.pairs, min(parent.calibration.pairs, _MAX_INHERITED_PAIRS))
    return Calibrations._make(
        each.at_least_as_strict_as(floor.moved(parent.rescaling, rescaling), count)
        for each, floor in zip(own, floors, strict=True)
    )


def _with_more_faces(run: Run, faces: FaceSplit) -> FaceSplit:
    """Where those set aside give too few pairs, adds other people on whom no weight was fitted."""
    names = ["validation", *(["convnet"] if run.architecture.embedder and not run.recipe.regions else [])]
    for name in names:
        if math.comb(faces.size, 2) >= run.recipe.calibration_pairs:
            break
        split = run.data.split(name)
        assert isinstance(split, FaceSplit)
        more = first_photos(split.people, _PHOTOS_PER_PERSON)
        if name == "convnet":  # The embedder's signal is fitted only on people with several photos.
            more = np.setdiff1d(more, repeated_people(split.people))
        if len(more := more[: max(_MAX_FACES - faces.size, 0)]):
            faces = faces.joined_with(split.take(more))
    return faces
