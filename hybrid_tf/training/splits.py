"""Which faces each stage trains on, and in how many augmented copies."""

import functools

import numpy as np

from hybrid_tf.data.augmentation import AugmentedSplit, Mix
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.data.split import FaceSplit, Split
from hybrid_tf.people.sampling import TRAINING_SPLITS, random_stream, repeated_people
from hybrid_tf.recipes.recipe import Augmentation

# A large collection has variety of its own, so it gets fewer copies of each face.
_MAX_COPIES_IN_ALL = 100_000
# Users compare people, not photos, so the probability must not lean on the few people with many photos.
_PHOTOS_COUNTED_BY_RBMS = 3


# A stage reads two splits: its own, and the validation people.
@functools.lru_cache(maxsize=2)
def training_split(data: PreparedData, name: str, settings: Augmentation | None, seed: int) -> Split:
    """Stored region pairs have no whole faces to augment, and stay as they are."""
    split = data.split(name)
    if not (settings and name in TRAINING_SPLITS and isinstance(split, FaceSplit)):
        return split
    faces, mix = (
        np.arange(split.size),
        Mix(settings.rbm_share, settings.genuine_share, _PHOTOS_COUNTED_BY_RBMS),
    )
    if name == "convnet":
        # Otherwise the networks learn by heart which faces are never in a genuine pair.
        faces, mix = repeated_people(split.people), Mix(settings.convnet_share)
    scale = min(1, _MAX_COPIES_IN_ALL / len(faces) / (settings.clean_copies + settings.poor_copies))
    clean, poor = (max(1, int(scale * copies)) for copies in (settings.clean_copies, settings.poor_copies))
    return AugmentedSplit(split, faces, clean, poor, random_stream(seed, "augmentation", name), mix)
