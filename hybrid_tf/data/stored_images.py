"""Faces that stay in their TFRecord files, for splits too large to hold in memory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from hybrid_tf.data.autotune import without_autotune
from hybrid_tf.data.records import parse_face

# What a TFRecord file puts before and after each record.
_HEADER_BYTES, _FOOTER_BYTES = 12, 4


class StoredImages:
    """Indexed as an array [N, 176, 160, 3] would be. `places` has each PNG's shard, offset and length."""

    def __init__(self, shards: Sequence[Path], places: np.ndarray) -> None:
        self._shards, self._places = shards, places

    def __getitem__(self, faces: np.ndarray) -> np.ndarray:
        return np.stack([self._read(*place) for place in self._places[faces]])

    def _read(self, shard: int, offset: int, length: int) -> np.ndarray:
        with self._shards[shard].open("rb") as file:
            file.seek(offset)
            return tf.io.decode_png(file.read(length)).numpy()


def index_faces(shards: Sequence[Path]) -> tuple[np.ndarray, StoredImages, np.ndarray]:
    """Reads every record once, and returns the faces' people, images and landmarks."""
    people, places, landmarks = [], [], []
    for number, shard in enumerate(shards):
        offset = _HEADER_BYTES
        records = tf.data.TFRecordDataset(str(shard)).with_options(without_autotune())
        for record in records.as_numpy_iterator():
            face = parse_face(record)
            people.append(face["person"])
            landmarks.append(face["landmarks"])
            places.append((number, offset + record.index(face["image"]), len(face["image"])))
            offset += len(record) + _FOOTER_BYTES + _HEADER_BYTES
    return np.array(people, object), StoredImages(shards, np.array(places)), np.stack(landmarks)
