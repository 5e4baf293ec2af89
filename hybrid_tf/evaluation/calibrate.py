"""Refitting a model's probabilities and thresholds on other people. No weight changes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hybrid_tf.data.collection import Collection, LabelledPhoto
from hybrid_tf.data.pair_lists import ListedPair
from hybrid_tf.data.sampling import FEWEST_CALIBRATION_PEOPLE
from hybrid_tf.errors import HybridTFError
from hybrid_tf.evaluation.drawn_pairs import drawn_pairs
from hybrid_tf.evaluation.leaks import seen_people
from hybrid_tf.evaluation.scores import score_with_progress
from hybrid_tf.model.calibration import Calibration, Rescaling
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.manifest import Seen

_FEWEST_MATCHES = 30
# Thresholds for rare false accepts need many strangers.
_STRANGERS_A_MATCH = 5


def calibrate(model: TrainedModel, collection: Collection, most_pairs: int) -> TrainedModel:
    """Leaves out the people whom the model has seen, because it is too sure of them."""
    pairs = drawn_pairs(
        collection, seen_people(collection, model.manifest.seen), most_pairs, _STRANGERS_A_MATCH
    )
    _require_enough(collection, pairs)
    raw = replace(model, manifest=replace(model.manifest, rescaling=None))
    rows = score_with_progress(raw, pairs, None, "Left out")
    scored = [(row.pair, row.result) for row in rows if row.result is not None]
    photos = _require_enough(collection, [pair for pair, _ in scored])

    same = np.array([pair.same for pair, _ in scored])
    probabilities = np.array([result.probability for _, result in scored])
    rescaling = Rescaling.fit(probabilities, same)
    if rescaling.slope <= 0:
        raise HybridTFError(
            f"{collection.source}: the model cannot tell these people apart; check the labels"
        )
    people = {photo.person for photo in photos}
    manifest = replace(
        model.manifest,
        rescaling=rescaling,
        calibration=Calibration.of(len(people), np.asarray(rescaling(probabilities[~same]))),
        seen=(
            *model.manifest.seen,
            Seen.of(collection.kind, people, (collection.hashes[photo.name] for photo in photos)),
        ),
    )
    return replace(model, manifest=manifest)


def _require_enough(collection: Collection, pairs: Sequence[ListedPair]) -> list[LabelledPhoto]:
    """Returns the pairs' photos."""
    paths = {path for pair in pairs for path in (pair.a, pair.b)}
    photos = [photo for photo in collection.photos if photo.path in paths]
    people, matches = len({photo.person for photo in photos}), sum(bool(pair.same) for pair in pairs)
    if people < FEWEST_CALIBRATION_PEOPLE or matches < _FEWEST_MATCHES:
        raise HybridTFError(
            f"{collection.source}: calibrating needs {FEWEST_CALIBRATION_PEOPLE} people whom the model has "
            f"not seen and {_FEWEST_MATCHES} matching pairs of them, and there are {people} and {matches}; "
            "add more"
        )
    return photos
