"""Calibrating a model on the people whom its dataset sets aside."""

import functools
import os
import warnings
from dataclasses import replace

import numpy as np

from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.data.split import FaceSplit
from hybrid_tf.inference.engine import Engine
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.people.sampling import (
    MIN_CALIBRATION_PEOPLE,
    Pairs,
    draw_distinct_pairs,
    draw_strangers,
    first_photos,
    random_stream,
    repeated_people,
)
from hybrid_tf.presets.calibration import Rescaling
from hybrid_tf.training.impostors import Impostors
from hybrid_tf.training.recalibration import refitted

_PHOTOS_PER_PERSON, _FACES_PER_SPLIT = 6, 1_500
# These rescale the probabilities. People with many photos are the easier ones, so each gives only a few.
_LABELLED_PAIRS, _IMPOSTORS_PER_MATCH, _LABELLED_PHOTOS = 6_000, 5, 3
# So many pairs place the thresholds, where the recipe does not say.
_STRANGERS = 6_000


def can_calibrate(data: PreparedData, model: Hybrid) -> bool:
    return sum(len(data.identities(name)[0]) for name in _splits(data, model)) >= MIN_CALIBRATION_PEOPLE


def calibrate_on(source: str | os.PathLike[str] | PreparedData, model: Hybrid) -> None:
    """Rescales the probabilities, and places the thresholds."""
    data = PreparedData.of(source)
    if not can_calibrate(data, model):
        warnings.warn(
            f"{data.folder}: sets aside fewer than {MIN_CALIBRATION_PEOPLE} people, so the model is not "
            "calibrated; run hybrid-tf calibrate on further people",
            stacklevel=3,
        )
        return
    preset, rng = model.as_stored(), random_stream(0, "set aside")
    faces, seen = _faces(data, model), data.seen(*_splits(data, model))
    pairs = _labelled_pairs(faces, rng)
    strangers = draw_strangers(faces.people, preset.info.recipe.get("calibration_pairs") or _STRANGERS, rng)
    model.describe_as(refitted(preset, faces, pairs, seen, data.folder, strangers))


def rescale_on(data: PreparedData, model: Hybrid) -> None:
    """For a calibrated embedder, whose RBMs saw none of the `convnet` people. The thresholds move too."""
    preset, rng, split = model.as_stored(), random_stream(0, "set aside"), data.faces("convnet")
    repeated = repeated_people(split.people)
    some = np.sort(repeated[first_photos(split.people[repeated], _LABELLED_PHOTOS)])
    faces = split.take(some[: 2 * _FACES_PER_SPLIT])
    pairs, engine = _labelled_pairs(faces, rng), Engine(replace(preset, info=preset.info.rescaled(None)))
    probabilities = Impostors(engine, faces, rng).probabilities("Scoring pairs", pairs)
    if (rescaling := Rescaling.fit(probabilities, pairs.same)).slope > 0:
        model.describe_as(preset.info.rescaled(rescaling))


def _splits(data: PreparedData, model: Hybrid) -> list[str]:
    """Without ConvNets, the RBMs have too few weights to learn their own people by heart."""
    names = ["calibration", "validation"] if model.convnets else ["calibration", "validation", "rbm"]
    return [name for name in names if name in data.split_names]


def _faces(data: PreparedData, model: Hybrid) -> FaceSplit:
    splits = map(data.faces, _splits(data, model))
    parts = (x.take(np.sort(first_photos(x.people, _PHOTOS_PER_PERSON)[:_FACES_PER_SPLIT])) for x in splits)
    return functools.reduce(FaceSplit.joined_with, parts)


def _labelled_pairs(faces: FaceSplit, rng: np.random.Generator) -> Pairs:
    some = first_photos(faces.people, _LABELLED_PHOTOS)
    a, b, same = draw_distinct_pairs(faces.people[some], _LABELLED_PAIRS, rng, _IMPOSTORS_PER_MATCH)
    return Pairs(some[a], some[b], same)
