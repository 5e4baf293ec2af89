"""A prepared dataset, read as splits."""

import functools
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

from hybrid_tf.data.autotune import without_autotune
from hybrid_tf.data.records import FACES, FORMAT_VERSION, REGION_PAIRS
from hybrid_tf.data.split import FaceSplit, RegionPairSplit, Split
from hybrid_tf.data.stored_images import index_faces
from hybrid_tf.errors import HybridTFError
from hybrid_tf.presets.seen import Seen

# 1 GB, in each process. A larger split is decoded from its files whenever it is cropped.
_MAX_FACES_IN_MEMORY = 12_000


def source_and_settings(metadata: dict[str, Any]) -> dict[str, Any]:
    """A dataset's metadata, but for the version of its alignment, which older datasets lack."""
    return {key: value for key, value in metadata.items() if key != "alignment"}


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

    @classmethod
    def of(cls, data: "str | os.PathLike[str] | PreparedData") -> "PreparedData":
        return data if isinstance(data, PreparedData) else cls.find(Path(data))

    @property
    def config(self) -> str:
        return self.folder.parent.name

    @property
    def provenance(self) -> dict[str, Any]:
        """What the builder recorded of its source and settings."""
        return source_and_settings(json.loads((self.folder / "metadata.json").read_bytes())) | {
            "config": self.config
        }

    @functools.cached_property
    def split_names(self) -> set[str]:
        return set(tfds.builder_from_directory(self.folder).info.splits)

    def identities(self, split: str) -> tuple[set[str], set[str]]:
        """The names of a split's people, and the hashes of its photos."""
        self._require(split)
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
        self._require(name)
        return _load_split(self, name)

    def _require(self, split: str) -> None:
        if split not in self.split_names:
            names = ", ".join(sorted(self.split_names))
            raise HybridTFError(f"{self.folder}: has no split {split!r}; choose from {names}")

    def faces(self, name: str) -> FaceSplit:
        """As `split`, for what region pairs cannot serve."""
        if not isinstance(split := self.split(name), FaceSplit):
            raise HybridTFError(
                f"{self.folder}: holds no whole faces; run hybrid-tf prepare with --only faces"
            )
        return split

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
