"""After training: the finished model scores impostor pairs, which places its false-accept thresholds."""

import math
from dataclasses import replace

import numpy as np

from hybrid_tf.data.augmentation import AugmentedSplit, Mix
from hybrid_tf.data.prepared import FaceSplit
from hybrid_tf.data.sampling import Pairs, draw_strangers, first_photos, repeated_people
from hybrid_tf.inference.scorer import Scorer
from hybrid_tf.model.calibration import Calibration
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.progress import progress_bar
from hybrid_tf.training.run import Run

_SPLIT = "calibration"
_POOR_SHARE, _MAX_POOR_PAIRS, _MAX_POOR_FACES = 0.2, 6_000, 500
# A rate must hold in the worst condition, which has several times the false accepts of the average one.
_POOR_MARGIN = 3
_PHOTOS_PER_PERSON, _MAX_FACES = 6, 4_000
# Of more pairs, ConvNets score this many of the most alike, and as many of the others.
_SCORED_BY_CONVNETS = 8_000
# A parent's thresholds for rarer false accepts say too little about weights that have changed.
_MAX_INHERITED_PAIRS = 30_000


def calibrate(run: Run, model: Hybrid) -> None:
    """Leaves the model as it is where the recipe or the data offers no pairs.

    An adapted model may have no people set aside. It then takes those that it was adapted on, and because
    it knows them too well, no threshold that is lower than its parent's.
    """
    inherited = (parent := run.parent_model()) and parent.info.calibration
    has_own = _SPLIT in run.data.split_names
    if not (run.recipe.calibration_pairs and (has_own or inherited)):
        return
    split = run.data.split(_SPLIT if has_own else "convnet")
    if not isinstance(split, FaceSplit):
        return
    faces, scorer = _with_more_faces(run, split) if has_own else split, Scorer(model)
    pairs = draw_strangers(faces.people, run.recipe.calibration_pairs, run.random(_SPLIT))
    if not len(pairs.same):
        return
    calibration = _scored("Calibration", scorer, faces, pairs, run.random(_SPLIT, "sample"))
    if run.recipe.augmentation:
        rng, some = run.random(_SPLIT, "poor"), np.arange(min(split.size, _MAX_POOR_FACES))
        poor = AugmentedSplit(split, some, 0, run.recipe.augmentation.poor_copies, rng)
        count = min(math.ceil(_POOR_SHARE * len(pairs.same)), _MAX_POOR_PAIRS)
        pairs = poor.draw(count, rng, Mix(1, poor_genuine_share=0))
        calibration = calibration.at_least_as_strict_as(
            _scored("Calibration, poor faces", scorer, poor, pairs, rng), calibration.pairs, _POOR_MARGIN
        )
    if inherited and not has_own:
        count = max(calibration.pairs, min(inherited.pairs, _MAX_INHERITED_PAIRS))
        calibration = calibration.at_least_as_strict_as(inherited, count)
    seen = (run.data.seen(_SPLIT),) if has_own else ()
    model.describe_as(
        replace(model.info, calibration=calibration, seen=tuple(dict.fromkeys(model.info.seen + seen)))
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


def _scored(
    title: str, scorer: Scorer, faces: FaceSplit, pairs: Pairs, rng: np.random.Generator
) -> Calibration:
    vectors, weights = scorer.vectors(faces.images, faces.landmarks), np.ones(len(pairs.same))
    identity, count = scorer.model.identity, _SCORED_BY_CONVNETS
    if identity and scorer.model.convnets and len(weights) > 2 * count:
        # The strict thresholds lie among the most alike. A sample stands for the rest.
        likeness = np.concatenate(
            [identity.compare(vectors[a], vectors[b]) for a, b, _ in pairs.batches(count)]
        )
        order = np.argsort(-likeness[:, 0])
        weights = np.repeat([1, (len(order) - count) / count], count)
        pairs = pairs.take(np.concatenate([order[:count], rng.choice(order[count:], count, replace=False)]))
    probabilities = []
    with progress_bar(title, len(pairs.same)) as bar:
        for scores in scorer.score_pairs(faces.images, faces.landmarks, pairs, vectors):
            probabilities.append(scores.probability)
            bar.advance(len(scores.probability))
    return Calibration.of(len(np.unique(faces.people)), np.concatenate(probabilities), weights)
