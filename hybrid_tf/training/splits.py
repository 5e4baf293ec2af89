"""Which faces each stage trains on, and in how many augmented copies."""

import functools
from dataclasses import dataclass

import numpy as np

from hybrid_tf.data.augmentation import AugmentedSplit, Mix
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.data.split import FaceSplit, Split
from hybrid_tf.faces.geometry import CANVAS_SHAPE
from hybrid_tf.people.sampling import TRAINING_SPLITS, random_stream, repeated_people
from hybrid_tf.recipes.recipe import Augmentation

# A large collection has variety of its own, so it gets fewer copies of each face.
_MAX_COPIES_IN_ALL = 100_000
# Users compare people, not photos, so the probability must not lean on the few people with many photos.
_PHOTOS_COUNTED_BY_RBMS = 3


# A stage reads two splits: its own, and the validation people.
@functools.lru_cache(maxsize=2)
def training_split(
    data: PreparedData, name: str, settings: Augmentation | None, seed: int, rbm_people: float = 1.0
) -> Split:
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
    if rbm_people < 1 and name == "rbm":
        faces = np.flatnonzero(~_given_to_convnets(split.people, rbm_people, seed))
    elif rbm_people < 1 and name == "convnet":
        others = data.split("rbm")
        assert isinstance(others, FaceSplit)
        given = np.flatnonzero(_given_to_convnets(others.people, rbm_people, seed))
        faces = np.concatenate([faces, split.size + given])
        people, landmarks = (
            np.concatenate([getattr(x, key) for x in (split, others)]) for key in ("people", "landmarks")
        )
        split = FaceSplit(people, _JoinedImages(split, others), landmarks)
    scale = min(1, _MAX_COPIES_IN_ALL / len(faces) / (settings.clean_copies + settings.poor_copies))
    clean, poor = (max(min(1, n), int(scale * n)) for n in (settings.clean_copies, settings.poor_copies))
    return AugmentedSplit(split, faces, clean, poor, random_stream(seed, "augmentation", name), mix)


def _given_to_convnets(people: np.ndarray, kept_share: float, seed: int) -> np.ndarray:
    """Which faces go to stage 1. People with one photo stay, because only the RBMs can use them."""
    repeated = random_stream(seed, "rbm people").permutation(np.unique(people[repeated_people(people)]))
    return np.isin(people, repeated[max(2, round(kept_share * len(repeated))) :])


@dataclass(frozen=True)
class _JoinedImages:
    """Those of two splits, each read where it lies. A large split does not fit in memory."""

    first: FaceSplit
    second: FaceSplit

    def __getitem__(self, faces: np.ndarray) -> np.ndarray:
        images, is_first = np.empty((len(faces), *CANVAS_SHAPE), np.uint8), faces < self.first.size
        for split, rows, offset in ((self.first, is_first, 0), (self.second, ~is_first, self.first.size)):
            if rows.any():
                images[rows] = split.images[faces[rows] - offset]
        return images
