"""Refitting a model's probabilities and thresholds on other people. No weight changes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hybrid_tf.data.collection import Collection, LabelledPhoto
from hybrid_tf.data.pair_lists import ListedPair
from hybrid_tf.data.sampling import MIN_CALIBRATION_PEOPLE
from hybrid_tf.data.seen import Seen
from hybrid_tf.errors import HybridTFError
from hybrid_tf.evaluation.drawn_pairs import drawn_pairs
from hybrid_tf.evaluation.leaks import seen_people
from hybrid_tf.evaluation.scored_pairs import score_with_progress
from hybrid_tf.inference.verifier import Verifier
from hybrid_tf.model.calibration import Calibration, Rescaling
from hybrid_tf.model.hybrid import Hybrid

_MIN_MATCHES = 30
# Thresholds for rare false accepts need many strangers.
_IMPOSTORS_PER_MATCH = 5


def calibrate(model: Hybrid, collection: Collection, most_pairs: int) -> None:
    """Leaves out the people whom the model has seen, because it is too sure of them."""
    pairs = drawn_pairs(
        collection, seen_people(collection, model.info.seen), most_pairs, _IMPOSTORS_PER_MATCH
    )
    _require_enough(collection, pairs)
    model.describe_as(replace(model.info, rescaling=None))
    rows = score_with_progress(Verifier(model), pairs, None, "Left out")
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
    info = replace(
        model.info,
        rescaling=rescaling,
        calibration=Calibration.of(len(people), np.asarray(rescaling(probabilities[~same]))),
        seen=(
            *model.info.seen,
            Seen.of(collection.kind, people, (collection.hashes[photo.name] for photo in photos)),
        ),
    )
    model.describe_as(info)


def _require_enough(collection: Collection, pairs: Sequence[ListedPair]) -> list[LabelledPhoto]:
    """Returns the pairs' photos."""
    paths = {path for pair in pairs for path in (pair.a, pair.b)}
    photos = [photo for photo in collection.photos if photo.path in paths]
    people, matches = len({photo.person for photo in photos}), sum(bool(pair.same) for pair in pairs)
    if people < MIN_CALIBRATION_PEOPLE or matches < _MIN_MATCHES:
        raise HybridTFError(
            f"{collection.source}: calibrating needs {MIN_CALIBRATION_PEOPLE} people whom the model has "
            f"not seen and {_MIN_MATCHES} matching pairs of them, and there are {people} and {matches}; "
            "add more"
        )
    return photos
