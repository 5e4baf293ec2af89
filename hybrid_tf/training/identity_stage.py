"""Between stages 1 and 2: the identity signal's embedding is fitted on the ConvNets' people."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from hybrid_tf.data.prepared import Split
from hybrid_tf.data.sampling import Pairs
from hybrid_tf.faces.alignment import FACES_SPEC
from hybrid_tf.model.convnet import copy_weights
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.model.identity import IdentitySignal
from hybrid_tf.model.migrations import with_cohort_statistics
from hybrid_tf.storage import read_arrays, to_memmap, write_arrays
from hybrid_tf.training.run import Run

_BATCH_SIZE = 32
_MAX_FACES_ADAPTED_TO = 3_000


def train_identity(run: Run, model: Hybrid) -> None:
    """Fits the model's identity signal, where it has one."""
    signal, path = model.identity, run.folder / "identity.npz"
    if not signal:
        return
    if not path.exists():
        split = run.data.split("convnet")
        descriptors = to_memmap(_of_every_face(signal, signal.describe, split), run.folder)
        if (parent := run.parent_model()) and parent.identity:
            rows = np.sort(run.random("identity").permutation(split.size)[:_MAX_FACES_ADAPTED_TO])
            copy_weights([parent.identity], [signal])
            signal.adapt(descriptors[rows], split.people[rows])
        else:
            signal.fit(descriptors, split.people)
        write_arrays(path, {weight.name: weight.numpy() for weight in signal.weights})
    arrays = with_cohort_statistics(read_arrays(path))
    for weight in signal.weights:
        weight.assign(arrays[weight.name].astype(np.float32))


def pair_comparer(signal: IdentitySignal, split: Split) -> Callable[[Pairs], np.ndarray]:
    """A function from pairs of a split's faces to their identity signal [N, 1]."""
    embeddings = np.vstack(list(_of_every_face(signal, signal.embed, split)))
    return lambda pairs: np.asarray(signal.compare(embeddings[pairs.a], embeddings[pairs.b]))


def _of_every_face(
    signal: IdentitySignal, function: Callable[[Any, Any], Any], split: Split
) -> Iterator[np.ndarray]:
    regions = signal.architecture.identity_regions
    specs = {region.name: tf.TensorSpec((None, *region.shape), tf.uint8) for region in regions}
    crop, traced = split.cropper(regions), tf.function(function, [specs, FACES_SPEC[1]], autograph=False)
    return (traced(crop(faces), split.landmarks[faces]).numpy() for faces in split.in_batches(_BATCH_SIZE))
