"""Between stages 1 and 2: the identity signal's embedding is fitted on the ConvNets' people."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from hybrid_tf.convnets.convnet import copy_weights
from hybrid_tf.data.augmentation import AugmentedSplit
from hybrid_tf.data.split import FACES_SPEC, FaceSplit, Split
from hybrid_tf.model.embedder_signal import EmbedderSignal
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.model.identity import IdentitySignal
from hybrid_tf.model.local_spread import LocalSpread
from hybrid_tf.model.signals import Signal
from hybrid_tf.people.sampling import Pairs, first_photos, repeated_people
from hybrid_tf.presets.migrations import with_cohort_statistics
from hybrid_tf.progress import progress_bar
from hybrid_tf.storage import read_arrays, to_memmap, write_arrays
from hybrid_tf.threads import map_in_threads
from hybrid_tf.training.run import Run

IDENTITY_FILE = "identity.npz"
_BATCH_SIZE, _PAIR_BATCH_SIZE = 32, 2_048
_POOR_FACES = 25_000
_MAX_FACES_ADAPTED_TO = 3_000
_FACES_EMBEDDED, _PHOTOS_EMBEDDED = 3_000, 3
_COHORT_PEOPLE = 4_000


def train_identity(run: Run, model: Hybrid) -> None:
    """Fits the model's identity signal, where it has one."""
    signal, path, parent = model.identity, run.folder / IDENTITY_FILE, run.parent_model()
    if not signal:
        return
    if parent:
        copy_weights([parent.identity], [signal])
    elif run.pretrained and isinstance(signal, EmbedderSignal):
        signal.network.with_weights(run.pretrained.weights)
    if not path.exists():
        if not parent:
            _fit(run, signal)
        elif isinstance(signal, IdentitySignal):  # A few people have nothing to teach an embedder.
            _adapt(run, signal)
        write_arrays(path, {weight.name: weight.numpy() for weight in signal.fitted_weights()})
    arrays = with_cohort_statistics(read_arrays(path))
    for weight in signal.fitted_weights():
        weight.assign(arrays[weight.name].astype(np.float32))
    if isinstance(signal, EmbedderSignal) and signal.spread and not parent:
        _fit_spread(run, signal, signal.spread)


def _fit_spread(run: Run, signal: EmbedderSignal, spread: LocalSpread) -> None:
    if not (path := run.folder / "spread.npz").exists():
        split = run.data.split("convnet")
        assert isinstance(split, FaceSplit)
        cohort = split.take(first_photos(split.people, 1)[:_COHORT_PEOPLE])
        described = np.concatenate(list(_of_every_face(signal, signal.describe, cohort)))
        spread.fit(described[:, : spread.centres.shape[1]])
        write_arrays(path, {weight.name: weight.numpy() for weight in spread.weights})
    arrays = read_arrays(path)
    spread.set_weights([arrays[weight.name] for weight in spread.weights])


def _fit(run: Run, signal: Signal) -> None:
    split, poor, most_poor = run.data.split("convnet"), None, _POOR_FACES
    if isinstance(signal, EmbedderSignal) and isinstance(split, FaceSplit):
        # It fits few weights, and its network may be slow. Calibration takes the people with one photo.
        faces = repeated_people(split.people)
        split = split.take(faces[first_photos(split.people[faces], _PHOTOS_EMBEDDED)[:_FACES_EMBEDDED]])
        most_poor = 2 * _FACES_EMBEDDED
    descriptors = to_memmap(_of_every_face(signal, signal.describe, split), run.folder)
    if (
        len(signal.architecture.identity_signals) > 1
        and run.recipe.augmentation
        and isinstance(split, FaceSplit)
    ):
        rounds = min(run.recipe.augmentation.poor_copies, max(1, most_poor // split.size))
        copies = AugmentedSplit(split, np.arange(split.size), 0, rounds, run.random("identity", "poor"))
        batches = _of_every_face(signal, signal.describe, copies)
        poor = to_memmap((batch.astype(np.float16) for batch in batches), run.folder)
    signal.fit(descriptors, split.people, poor)


def _adapt(run: Run, signal: IdentitySignal) -> None:
    split = run.data.split("convnet")
    descriptors = to_memmap(_of_every_face(signal, signal.describe, split), run.folder)
    rows = np.sort(run.random("identity").permutation(split.size)[:_MAX_FACES_ADAPTED_TO])
    signal.adapt(descriptors[rows], split.people[rows])


def pair_comparer(signal: Signal, split: Split) -> Callable[[Pairs], np.ndarray]:
    """A function from pairs of a split's faces to their identity signals [N, I]."""
    vectors = to_memmap(_of_every_face(signal, signal.embed, split), None)

    def compare(pairs: Pairs) -> np.ndarray:
        batches = pairs.batches(_PAIR_BATCH_SIZE)
        return np.concatenate([signal.compare(vectors[a], vectors[b]) for a, b, _ in batches])

    return compare


def _of_every_face(signal: Signal, function: Callable[[Any, Any], Any], split: Split) -> Iterator[np.ndarray]:
    regions = signal.architecture.identity_regions
    specs = {region.name: tf.TensorSpec((None, *region.shape), tf.uint8) for region in regions}
    crop, traced = split.cropper(regions), tf.function(function, [specs, FACES_SPEC[1]], autograph=False)
    with progress_bar("Identity signal", split.size) as bar:
        batches = split.in_batches(_BATCH_SIZE)
        for values in map_in_threads(
            lambda faces: traced(crop(faces), split.landmarks[faces]).numpy(), batches
        ):
            bar.advance(len(values))
            yield values
