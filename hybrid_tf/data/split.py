"""Some people's faces, from which pairs and their crops are drawn."""

import abc
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from hybrid_tf.convnets.regions import crop_regions
from hybrid_tf.faces.geometry import CANVAS_SHAPE, Region
from hybrid_tf.inference.engine import Images
from hybrid_tf.people.sampling import Pairs, draw_pairs

# A batch of aligned faces, and their landmarks.
FACES_SPEC = (tf.TensorSpec([None, *CANVAS_SHAPE], tf.uint8), tf.TensorSpec([None, 5, 2]))
Cropper = Callable[[np.ndarray], dict[str, np.ndarray]]


class Split(abc.ABC):
    """The faces of some people, numbered from 0. Face i shows `people[i]`, and has `landmarks[i]`."""

    people: np.ndarray
    landmarks: np.ndarray

    @property
    def size(self) -> int:
        return len(self.people)

    def in_batches(self, size: int) -> list[np.ndarray]:
        """Every face's number."""
        return np.split(np.arange(self.size), range(size, self.size, size))

    @abc.abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Pairs:
        """Pairs of this split's faces, half of them positive."""

    @abc.abstractmethod
    def cropper(self, regions: Sequence[Region]) -> Cropper:
        """A function from face numbers [B] to uint8 crops [B, H, W, C] by region name."""

    @abc.abstractmethod
    def model_inputs(self, faces: np.ndarray, side: str) -> dict[str, Any]:
        """These faces as side "a" or "b" of the inputs of a Hybrid."""


class FaceSplit(Split):
    """Aligned faces, from which any pair can be cropped on the fly."""

    def __init__(self, people: np.ndarray, images: Images, landmarks: np.ndarray) -> None:
        self.people, self.images, self.landmarks = people, images, landmarks

    def draw(self, count: int, rng: np.random.Generator) -> Pairs:
        return draw_pairs(self.people, count, rng)

    def take(self, faces: np.ndarray) -> "FaceSplit":
        """Some of the faces, in memory."""
        return FaceSplit(self.people[faces], self.images[faces], self.landmarks[faces])

    def view(self, faces: np.ndarray) -> "FaceSplit":
        """Some of the faces, each read where it lies."""
        return FaceSplit(self.people[faces], _SomeImages(self.images, faces), self.landmarks[faces])

    def joined_with(self, other: "FaceSplit") -> "FaceSplit":
        parts = [(each.people, each.images[np.arange(each.size)], each.landmarks) for each in (self, other)]
        return FaceSplit(*map(np.concatenate, zip(*parts, strict=True)))

    def cropper(self, regions: Sequence[Region]) -> Cropper:
        crop = _traced_cropping(tuple(regions))
        return lambda faces: {
            name: crops.numpy() for name, crops in crop(self.images[faces], self.landmarks[faces]).items()
        }

    def model_inputs(self, faces: np.ndarray, side: str) -> dict[str, Any]:
        return {f"face_{side}": self.images[faces], f"landmarks_{side}": self.landmarks[faces]}


@dataclass(frozen=True)
class _SomeImages:
    images: Images
    faces: np.ndarray

    def __getitem__(self, faces: np.ndarray) -> np.ndarray:
        return self.images[self.faces[faces]]


@functools.lru_cache(maxsize=2)
def _traced_cropping(regions: tuple[Region, ...]) -> Callable[[np.ndarray, np.ndarray], dict[str, tf.Tensor]]:
    return tf.function(functools.partial(crop_regions, regions=regions), FACES_SPEC, autograph=False)


class RegionPairSplit(Split):
    """Materialised pairs, repeated in a new order as often as needed. Pair i is faces 2i and 2i + 1."""

    def __init__(self, people: np.ndarray, crops: dict[str, np.ndarray], landmarks: np.ndarray) -> None:
        self.people, self._crops, self.landmarks = people, crops, landmarks
        self._same = people[::2] == people[1::2]

    def draw(self, count: int, rng: np.random.Generator) -> Pairs:
        rows = np.resize(rng.permutation(len(self._same)), count)
        return Pairs(2 * rows, 2 * rows + 1, self._same[rows])

    def cropper(self, regions: Sequence[Region]) -> Cropper:
        return lambda faces: {region.name: self._crops[region.name][faces] for region in regions}

    def model_inputs(self, faces: np.ndarray, side: str) -> dict[str, Any]:
        crops = {name: crops[faces] for name, crops in self._crops.items()}
        return {f"regions_{side}": crops, f"landmarks_{side}": self.landmarks[faces]}
