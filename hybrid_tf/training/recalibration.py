"""Refitting a model's probabilities and thresholds on other people. No weight changes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hybrid_tf.data.split import FaceSplit
from hybrid_tf.errors import HybridTFError, PhotoError
from hybrid_tf.evaluation.drawn_pairs import drawn_pairs
from hybrid_tf.evaluation.leaks import seen_people
from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH
from hybrid_tf.faces.selection import usable_faces
from hybrid_tf.inference.engine import Engine
from hybrid_tf.people.collection import Collection, LabelledPhoto
from hybrid_tf.people.pair_lists import ListedPair
from hybrid_tf.people.sampling import MIN_CALIBRATION_PEOPLE, Pairs, random_stream
from hybrid_tf.presets.calibration import Calibration, Rescaling
from hybrid_tf.presets.folder import Preset
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.seen import Seen
from hybrid_tf.progress import progress_bar
from hybrid_tf.storage import to_memmap
from hybrid_tf.threads import map_in_threads
from hybrid_tf.training.impostors import Impostors
from hybrid_tf.verdict import Aligned

_MIN_MATCHES = 30
# Thresholds for rare false accepts need many strangers.
_IMPOSTORS_PER_MATCH = 5


def calibrate(model: Preset, collection: Collection, most_pairs: int) -> Preset:
    """Leaves out the people whom the model has seen, because it is too sure of them."""
    if most_pairs < (fewest := _MIN_MATCHES * (1 + _IMPOSTORS_PER_MATCH)):
        raise HybridTFError(f"--most-pairs {most_pairs}: too few to calibrate on; choose {fewest} or more")
    left_out = seen_people(collection, model.info.seen)
    listed = drawn_pairs(collection, left_out, most_pairs, _IMPOSTORS_PER_MATCH)
    photos, faces = _aligned(_require_enough(collection, listed, len(left_out)))
    numbers = {photo.path: number for number, photo in enumerate(photos)}
    listed = [pair for pair in listed if pair.a in numbers and pair.b in numbers]
    _require_enough(collection, listed, len(left_out))
    pairs = Pairs(*map(np.array, zip(*((numbers[x.a], numbers[x.b], x.same) for x in listed), strict=True)))

    people = {photo.person for photo in photos}
    seen = Seen.of(collection.kind, people, (collection.hashes[photo.name] for photo in photos))
    return replace(model, info=refitted(model, faces, pairs, seen, collection.source))


def refitted(
    model: Preset, faces: FaceSplit, pairs: Pairs, seen: Seen, source: object, strangers: Pairs | None = None
) -> ModelInfo:
    """Labelled `pairs` rescale the probabilities. Their impostors, or `strangers`, place the thresholds."""
    engine = Engine(replace(model, info=replace(model.info, rescaling=None)))
    impostors = Impostors(engine, faces, random_stream(0, "calibrate"))
    probabilities = impostors.probabilities("Scoring pairs", pairs)
    rescaling = Rescaling.fit(probabilities, pairs.same)
    if rescaling.slope <= 0:
        raise HybridTFError(f"{source}: the model cannot tell these people apart; check the labels")
    if strangers is None:
        plain = Calibration.of(len(np.unique(faces.people)), probabilities[~pairs.same])
    else:
        plain = impostors.calibration("Calibration", strangers)
    placed = impostors.with_hard_pairs(plain)
    info = replace(model.info, rescaling=rescaling, seen=(*model.info.seen, seen))
    return info.calibrated(*(each.moved(None, rescaling) for each in placed))


def _aligned(photos: Sequence[LabelledPhoto]) -> tuple[list[LabelledPhoto], FaceSplit]:
    """The photos that can be used, and their faces. It says why any other cannot."""
    usable, landmarks = [], []

    def align(photo: LabelledPhoto) -> Aligned | str | None:
        try:
            return usable_faces(photo.path, "prominent")[0].aligned
        except PhotoError as error:
            return str(error.about(photo.path))

    def images() -> Iterator[np.ndarray]:
        yield np.zeros((1, CANVAS_HEIGHT, CANVAS_WIDTH, 3), np.uint8)  # An empty file cannot be mapped.
        with progress_bar("Aligning photos", len(photos)) as bar:
            for photo, face in zip(photos, map_in_threads(align, photos), strict=True):
                bar.advance(1)
                if isinstance(face, Aligned):
                    usable.append(photo)
                    landmarks.append(face.landmarks)
                    yield face.image[None]
                else:
                    bar.say(f"{face}. Left out.")

    stored = to_memmap(images(), None)[1:]
    return usable, FaceSplit(np.array([photo.person for photo in usable]), stored, np.array(landmarks))


def _require_enough(collection: Collection, pairs: Sequence[ListedPair], seen: int) -> list[LabelledPhoto]:
    """Returns the pairs' photos."""
    paths = {path for pair in pairs for path in (pair.a, pair.b)}
    photos = [photo for photo in collection.photos if photo.path in paths]
    people, matches = len({photo.person for photo in photos}), sum(bool(pair.same) for pair in pairs)
    if people < MIN_CALIBRATION_PEOPLE or matches < _MIN_MATCHES:
        besides = f", besides the {seen:,} people whom it has seen" if seen else ""
        raise HybridTFError(
            f"{collection.source}: calibrating needs {MIN_CALIBRATION_PEOPLE} people whom the model has "
            f"not seen and {_MIN_MATCHES} matching pairs of them, and there are {people} and {matches}"
            f"{besides}; add more, or raise --most-pairs"
        )
    return photos
