"""Blended faces with a teacher's targets, as TFRecords. They lie within the dataset that they came from."""

import functools
import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image

from hybrid_tf.data.blends import BlendPlan, blend
from hybrid_tf.data.conditions import KINDS_FOR_A_STUDENT, under_condition
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.data.split import FaceSplit
from hybrid_tf.data.teacher import Targets, Teacher
from hybrid_tf.people.sampling import first_photos, random_stream
from hybrid_tf.presets.encoder import EMBEDDING_SIZE
from hybrid_tf.storage import read_arrays, staged, write_arrays

FORMAT_VERSION = 1
FEATURES = {
    "clean": tf.io.FixedLenFeature((), tf.string),
    "poor": tf.io.FixedLenFeature((), tf.string),
    "landmarks": tf.io.FixedLenFeature((5, 2), tf.float32),
    "target": tf.io.FixedLenFeature((EMBEDDING_SIZE,), tf.float32),
}
_FACES_PER_SHARD, _FACES_AT_ONCE = 2_000, 128
# Finding every face's neighbours takes time with the square of this.
_MAX_FACES, _MAX_PHOTOS_PER_PERSON = 100_000, 100
_JPEG_QUALITY = 88


@dataclass(frozen=True)
class Shard:
    number: int
    faces: int


@dataclass(frozen=True)
class BlendRecords:
    """Those of one split, teacher and seed. A shard is the same whoever writes it, and whenever."""

    data: PreparedData
    split: str
    teacher: Teacher
    seed: int

    @functools.cached_property
    def folder(self) -> Path:
        """`prepare` replaces the folder above it, so no blend outlives the photos in it."""
        _, photos = self.data.identities(self.split)
        origin = "/".join([self.teacher.fingerprint, str(self.seed), *sorted(photos)])
        return (
            self.data.folder / f"blends-{FORMAT_VERSION}" / hashlib.sha256(origin.encode()).hexdigest()[:16]
        )

    def shards(self, faces: int) -> list[Shard]:
        starts = range(0, faces, _FACES_PER_SHARD)
        return [Shard(number, min(_FACES_PER_SHARD, faces - start)) for number, start in enumerate(starts)]

    def path(self, shard: Shard) -> Path:
        return self.folder / f"{shard.number:05}-{shard.faces}.tfrecord"

    def planned(self) -> tuple[Targets, BlendPlan]:
        """The first call has the teacher embed the real faces, and stores what follows from them."""
        if not (path := self.folder / "plan.npz").exists():
            faces, teacher = self._faces(), self.teacher
            embeddings = teacher(faces)
            # Each person counts once.
            one_each = embeddings[first_photos(faces.people, 1)]
            as_targets = Targets.unchanged() if teacher.encoder else Targets.fit(one_each)
            write_arrays(path, as_targets._asdict() | BlendPlan.of(faces, as_targets(embeddings))._asdict())
        stored = read_arrays(path)
        return Targets(stored["centre"], stored["projection"]), BlendPlan(
            stored["chances"], stored["neighbours"]
        )

    def _faces(self) -> FaceSplit:
        split = self.data.faces(self.split)
        return split.view(np.sort(first_photos(split.people, _MAX_PHOTOS_PER_PERSON)[:_MAX_FACES]))

    def write(self, shard: Shard) -> None:
        (as_targets, plan), faces = self.planned(), self._faces()
        rng = random_stream(self.seed, "blends", shard.number)
        with staged(self.path(shard), private=True) as draft, tf.io.TFRecordWriter(str(draft)) as writer:
            for start in range(0, shard.faces, _FACES_AT_ONCE):
                drawn = plan.draw(min(_FACES_AT_ONCE, shard.faces - start), rng)
                images, marks = zip(
                    *(blend(faces.images[x], faces.landmarks[x], rng) for x in drawn), strict=True
                )
                blends = FaceSplit(np.arange(len(images)), np.stack(images), np.array(marks, np.float32))
                targets = as_targets(self.teacher(blends))
                for image, landmarks, target in zip(images, blends.landmarks, targets, strict=True):
                    poor = under_condition(image, rng, rng, KINDS_FOR_A_STUDENT)
                    writer.write(_record(image, poor, landmarks, target))


def _record(clean: Image.Image, poor: Image.Image, landmarks: np.ndarray, target: np.ndarray) -> bytes:
    example = tf.train.Example()
    features = example.features.feature
    for name, image in (("clean", clean), ("poor", poor)):
        image.save(file := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
        features[name].bytes_list.value.append(file.getvalue())
    features["landmarks"].float_list.value.extend(landmarks.ravel().tolist())
    features["target"].float_list.value.extend(target.tolist())
    return example.SerializeToString()
