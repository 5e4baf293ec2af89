"""A prepared dataset, read as splits from which training draws pairs and their crops."""

import abc
import functools
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

from hybrid_tf.data.autotune import without_autotune
from hybrid_tf.data.records import FACES, FORMAT_VERSION, REGION_PAIRS
from hybrid_tf.data.sampling import Pairs, draw_pairs
from hybrid_tf.data.seen import Seen
from hybrid_tf.data.stored_images import index_faces
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.alignment import FACES_SPEC
from hybrid_tf.faces.geometry import Region
from hybrid_tf.faces.regions import Images, crop_regions

Cropper = Callable[[np.ndarray], dict[str, np.ndarray]]

# 1 GB, in each process. A larger split is decoded from its files whenever it is cropped.
_MAX_FACES_IN_MEMORY = 12_000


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


@dataclass(frozen=True)
class PreparedData:
    """One built TFDS config: the folder that holds `dataset_info.json`."""

    folder: Path

    @classmethod
    def find(cls, path: Path) -> "PreparedData":
        """Takes a TFDS data folder or any folder on the way down. Faces are preferred to region pairs."""
        patterns = [f"{'*/' * depth}dataset_info.json" for depth in range(4)]
        built = [info.parent for pattern in patterns for info in sorted(path.resolve().glob(pattern))]
        for config in (FACES, REGION_PAIRS):
            found = [folder for folder in built if folder.parts[-2:] == (config, FORMAT_VERSION)]
            if len(found) > 1:
                raise HybridTFError(
                    f"{path}: holds several datasets; give one, such as {found[0].parents[1]}"
                )
            if found:
                return cls(found[0])
        raise HybridTFError(
            f"{path}: holds no prepared dataset of version {FORMAT_VERSION}; run hybrid-tf prepare first"
        )

    @property
    def config(self) -> str:
        return self.folder.parent.name

    @property
    def provenance(self) -> dict[str, Any]:
        """What the builder recorded of its source and settings."""
        return json.loads((self.folder / "metadata.json").read_bytes()) | {"config": self.config}

    @property
    def split_names(self) -> set[str]:
        return set(tfds.builder_from_directory(self.folder).info.splits)

    def identities(self, split: str) -> tuple[set[str], set[str]]:
        """The names of a split's people, and the hashes of its photos."""
        wanted: Any = {"person", "sha256"}
        if self.config == FACES:
            faces = [self._columns(split, wanted)]
        else:
            faces = list(self._columns(split, {"a": wanted, "b": wanted}).values())
        names, hashes = (
            {text.decode() for face in faces for text in face[key]} for key in ("person", "sha256")
        )
        return names, hashes

    def seen(self, *splits: str) -> Seen:
        names, photos = zip(*map(self.identities, splits), strict=True)
        source = self.provenance
        excluded = bool(source.get("excluded_photos"))
        return Seen.of(source["collection"], set().union(*names), set().union(*photos), excluded)

    def split(self, name: str) -> Split:
        return _load_split(self, name)

    def _faces(self, split: str) -> FaceSplit:
        stored = tfds.builder_from_directory(self.folder).info.splits[split]
        if stored.num_examples <= _MAX_FACES_IN_MEMORY:
            return self._faces_in_memory(split)
        with self._reading(split):
            return FaceSplit(*index_faces([Path(shard) for shard in stored.filepaths]))

    def _faces_in_memory(self, split: str) -> FaceSplit:
        faces = self._columns(split, {"person", "image", "landmarks"})
        return FaceSplit(faces["person"], faces["image"], faces["landmarks"])

    @contextmanager
    def _reading(self, split: str) -> Iterator[None]:
        try:
            yield
        except tf.errors.OpError:
            raise HybridTFError(
                f"{self.folder}: the records of {split} are missing or damaged; delete it and prepare again"
            ) from None

    def _columns(self, split: str, features: Any) -> dict[str, Any]:
        """Some features of every record, in stored order, each as one array."""
        with self._reading(split):
            builder = tfds.builder_from_directory(self.folder)
            records = builder.as_dataset(
                split=split,
                decoders=tfds.decode.PartialDecoding(features),
                read_config=tfds.ReadConfig(try_autocache=False, options=without_autotune()),
            )
            count = builder.info.splits[split].num_examples
            # Filled in place: batching would hold the split twice.
            columns = [
                np.empty((count, *spec.shape), spec.dtype.as_numpy_dtype)
                for spec in tf.nest.flatten(records.element_spec)
            ]
            for row, record in enumerate(records.as_numpy_iterator()):
                for column, value in zip(columns, tf.nest.flatten(record), strict=True):
                    column[row] = value
        return tf.nest.pack_sequence_as(records.element_spec, columns)


# A stage reads two splits: its own, and the validation people.
@functools.lru_cache(maxsize=2)
def _load_split(data: PreparedData, name: str) -> Split:
    if data.config == FACES:
        return data._faces(name)
    pairs = data._columns(name, {side: {"person", "regions", "landmarks"} for side in "ab"})
    a, b = pairs["a"], pairs["b"]
    # Popped, so that only one region is held twice.
    crops = {key: _interleaved(a["regions"].pop(key), b["regions"].pop(key)) for key in list(a["regions"])}
    people, landmarks = (_interleaved(a[key], b[key]) for key in ("person", "landmarks"))
    return RegionPairSplit(people, crops, landmarks)


def _interleaved(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.stack([a, b], axis=1).reshape(-1, *a.shape[1:])
