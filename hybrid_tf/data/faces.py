"""Single faces of a prepared dataset, with labels or a teacher's targets, for a FaceEncoder's `fit`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from hybrid_tf.data.autotune import without_autotune
from hybrid_tf.data.samples import Samples
from hybrid_tf.errors import HybridTFError, require_extra
from hybrid_tf.faces.geometry import CANVAS_SHAPE, CANVAS_WIDTH, MIRRORED_LANDMARKS
from hybrid_tf.people.sampling import draw_albums, random_stream, repeated_people

if TYPE_CHECKING:
    from hybrid_tf.data.blend_records import BlendRecords
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.data.split import FaceSplit
    from hybrid_tf.data.teacher import Teacher

_AUGMENTED_SPLITS = ("convnet", "rbm")
_COPIES, _PHOTOS_OF_A_PERSON = 6, 4
_POOR_SHARE = 0.25
# In pixels, either way. A student then cannot learn a blend by heart.
_SHIFT = 2
_SHARDS_AT_ONCE, _SHUFFLED_RECORDS = 8, 2_000


def faces_dataset(
    data: "str | os.PathLike[str] | PreparedData",
    split: str,
    faces: int = 100_000,
    batch_size: int = 128,
    teacher: "str | os.PathLike[str] | Teacher | None" = None,
    seed: int = 0,
    beam_options: Sequence[str] = (),
) -> tf.data.Dataset:
    """A dataset of faces, in batches of `(inputs, targets)`. `inputs` is what a FaceEncoder takes.

    Without a teacher, the targets are people's numbers [B, 1], and a batch has four photos each of several
    people. With one, they are its embeddings [B, 128]. The faces of "convnet" and "rbm" are then blends,
    which a Beam job writes into the dataset's folder once, at 13 KB each. Other splits give their real faces.
    The dataset also tells `FaceEncoder.fit` whom it shows, unless you transform it first.

    >>> inputs, targets = next(iter(faces_dataset("data", "validation", 4, 4, teacher="bundled")))
    >>> tuple(inputs["face"].shape), tuple(targets.shape)
    ((4, 176, 160, 3), (4, 128))

    Args:
        data: The `--output` of `hybrid-tf prepare`, or its config `faces`.
        split: "convnet", "rbm", "validation" or "test". No person is in two of them.
        faces: How many an epoch has. It is rounded down to whole batches.
        teacher: A preset, a model folder or an ONNX file.
        seed: Decides which faces are drawn or blended.
        beam_options: Flags for Beam, such as another `--runner`.
    """
    require_extra("train", "tensorflow_datasets", "apache_beam")
    from hybrid_tf.data.blend_records import BlendRecords
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.data.teacher import Teacher

    if not 1 <= batch_size <= faces:
        raise HybridTFError(
            f"faces={faces}, batch_size={batch_size}: give enough faces for one batch or more"
        )
    prepared = PreparedData.of(data)
    rng, seen = random_stream(seed, "faces dataset", split), [prepared.seen(split)]
    if teacher is None:
        dataset = _labelled(prepared.faces(split), split, faces - faces % batch_size, rng).dataset(batch_size)
    else:
        teacher = teacher if isinstance(teacher, Teacher) else Teacher(teacher)
        seen += teacher.seen
        records = BlendRecords(prepared, split if split in _AUGMENTED_SPLITS else "convnet", teacher, seed)
        if split in _AUGMENTED_SPLITS:
            dataset = _blended(records, faces, batch_size, beam_options)
        else:
            dataset = _real(prepared.faces(split), records, faces - faces % batch_size).dataset(batch_size)
    dataset.seen, dataset.teacher = tuple(seen), teacher
    return dataset


def _labelled(split: "FaceSplit", name: str, count: int, rng: np.random.Generator) -> Samples:
    from hybrid_tf.data.augmentation import AugmentedSplit

    copies = AugmentedSplit(
        split, repeated_people(split.people), _COPIES if name in _AUGMENTED_SPLITS else 1, 0, rng
    )
    people = np.unique(copies.people, return_inverse=True)[1].astype(np.int32)
    shape = -(-count // _PHOTOS_OF_A_PERSON), _PHOTOS_OF_A_PERSON
    drawn, flipped = draw_albums(people, copies.sources, shape, rng).ravel(), rng.random(count) < 0.5

    def batch(rows: slice) -> tuple[dict[str, Any], np.ndarray]:
        faces, landmarks, flip = copies.images[drawn[rows]], copies.landmarks[drawn[rows]], flipped[rows]
        faces[flip], landmarks[flip] = _mirrored(faces[flip], landmarks[flip])
        return {"face": faces, "landmarks": landmarks}, people[drawn[rows], None]

    return Samples(count, batch)


def _real(split: "FaceSplit", records: "BlendRecords", count: int) -> Samples:
    """The targets are in the space that the blends' are in."""
    split, (as_targets, _) = split.view(np.arange(min(count, split.size))), records.planned()
    targets, order = as_targets(records.teacher(split)), np.resize(np.arange(split.size), count)

    def batch(rows: slice) -> tuple[dict[str, Any], np.ndarray]:
        faces = order[rows]
        return {"face": split.images[faces], "landmarks": split.landmarks[faces]}, targets[faces]

    return Samples(count, batch)


def _blended(records: "BlendRecords", count: int, batch_size: int, flags: Sequence[str]) -> tf.data.Dataset:
    """It streams, and every epoch has another order, other flips and shifts, and other poor copies."""
    from beam_pipelines.blends import write_blends
    from hybrid_tf.data.blend_records import FEATURES

    shards = records.shards(count)
    if missing := [shard for shard in shards if not records.path(shard).exists()]:
        write_blends(records, missing, flags)

    def decoded(record: tf.Tensor, luck: tf.Tensor) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        stored = tf.io.parse_single_example(record, FEATURES)
        poor, flip = tf.unstack(tf.random.stateless_uniform([2], [luck, 0]))
        shift = tf.random.stateless_uniform([2], [luck, 1], -_SHIFT, _SHIFT + 1, tf.int32)
        face = tf.io.decode_jpeg(tf.where(poor < _POOR_SHARE, stored["poor"], stored["clean"]), 3)
        face = tf.roll(tf.ensure_shape(face, CANVAS_SHAPE), shift, axis=[1, 0])
        landmarks = stored["landmarks"] + tf.cast(shift, tf.float32)
        face, landmarks = tf.cond(flip < 0.5, lambda: _mirrored(face, landmarks), lambda: (face, landmarks))
        return {"face": face, "landmarks": landmarks}, stored["target"]

    files = tf.data.Dataset.from_tensor_slices([str(records.path(shard)) for shard in shards])
    stream = files.shuffle(len(shards), records.seed).interleave(tf.data.TFRecordDataset, _SHARDS_AT_ONCE)
    luck = tf.data.Dataset.random(records.seed, rerandomize_each_iteration=True)
    samples = tf.data.Dataset.zip(stream.shuffle(_SHUFFLED_RECORDS, records.seed), luck)
    batches = samples.map(decoded, tf.data.AUTOTUNE).batch(batch_size, drop_remainder=True).prefetch(2)
    counted = batches.apply(tf.data.experimental.assert_cardinality(count // batch_size))
    return counted.with_options(without_autotune())


def _mirrored(faces: Any, landmarks: Any) -> tuple[tf.Tensor, tf.Tensor]:
    landmarks = tf.gather(landmarks, MIRRORED_LANDMARKS, axis=-2) * (-1, 1) + (CANVAS_WIDTH, 0)
    return tf.reverse(faces, [-2]), landmarks
