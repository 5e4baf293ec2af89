"""Pairs of a prepared dataset's faces, for Keras's `fit`."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from hybrid_tf.data.samples import Samples
from hybrid_tf.errors import HybridTFError, require_extra
from hybrid_tf.people.sampling import random_stream

if TYPE_CHECKING:
    from hybrid_tf.data.prepared import PreparedData

_COPIES, _POOR_GENUINE_SHARE = 6, 0.3


def pairs_dataset(
    data: "str | os.PathLike[str] | PreparedData",
    split: str,
    pairs: int = 1_000,
    batch_size: int = 8,
    seed: int = 0,
    augment: bool = True,
) -> tf.data.Dataset:
    """A dataset of pairs of faces, in batches of `(inputs, same)`.

    `inputs` is what a Hybrid takes, and `same` is [B, 1]: 1 for one person and 0 for two. Every pass gives
    the same pairs in the same order. The dataset also tells `Hybrid.fit` whom it shows, unless you
    transform it first.

    >>> inputs, same = next(iter(pairs_dataset("data", "test", pairs=4, batch_size=4)))
    >>> tuple(inputs["face_a"].shape), same.numpy().tolist()
    ((4, 176, 160, 3), [[1.0], [0.0], [1.0], [0.0]])

    Args:
        data: The `--output` of `hybrid-tf prepare`, or one config's folder in it.
        split: "convnet", "rbm", "validation" or "test". No person is in two of them.
        pairs: How many pairs to draw. Stored region pairs are repeated as often as that needs.
        seed: Decides which pairs are drawn.
        augment: Whether the faces of "convnet" and "rbm" are jittered, and those of half the pairs put
            under poor conditions. Fewer than half of the poor pairs are genuine, and half of all others.
    """
    require_extra("train", "tensorflow_datasets")
    from hybrid_tf.data.augmentation import AugmentedSplit, Mix
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.data.split import FaceSplit

    if min(pairs, batch_size) < 1:
        raise HybridTFError(f"pairs={pairs}, batch_size={batch_size}: both must be at least 1")
    prepared = PreparedData.of(data)
    faces, rng = prepared.split(split), random_stream(seed, "pairs dataset", split)
    if augment and split in ("convnet", "rbm") and isinstance(faces, FaceSplit):
        faces = AugmentedSplit(
            faces, np.arange(faces.size), _COPIES, _COPIES, rng, Mix(0.5, _POOR_GENUINE_SHARE)
        )
    drawn = faces.draw(pairs, rng)

    def batch(rows: slice) -> tuple[dict[str, Any], np.ndarray]:
        a, b, same = drawn.take(rows)
        return faces.model_inputs(a, "a") | faces.model_inputs(b, "b"), same.astype(np.float32)[:, None]

    dataset = Samples(pairs, batch).dataset(batch_size)
    dataset.seen, dataset.prepared = (prepared.seen(split),), prepared
    return dataset
