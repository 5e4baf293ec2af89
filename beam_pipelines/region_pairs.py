"""Materialising pairs of faces as their 60 region pairs."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import apache_beam as beam
import numpy as np
import tensorflow as tf
from apache_beam.io.filesystems import FileSystems

from beam_pipelines.align import Record, align_photo
from beam_pipelines.pairing import OncePerPhoto
from beam_pipelines.runners import Job, count
from hybrid_tf.data import records
from hybrid_tf.data.collection import LabelledPhoto, Reject
from hybrid_tf.faces.alignment import FACES_SPEC
from hybrid_tf.faces.geometry import REGIONS
from hybrid_tf.faces.regions import crop_regions


class LabelledPair(NamedTuple):
    a: LabelledPhoto
    b: LabelledPhoto
    same: bool


def region_pairs(pairs: Mapping[int, LabelledPair], trust_boxes: bool = False) -> beam.PTransform:
    """A source of each pair's record, or of the Reject of its first unusable photo."""
    return OncePerPhoto(
        {index: (pair.a, pair.b) for index, pair in pairs.items()},
        functools.partial(align_photo, trust_box=trust_boxes),
    ) | beam.Map(_crop_pair, frozenset(index for index, pair in pairs.items() if pair.same))


def region_pairs_job(pairs: Mapping[int, LabelledPair], output: str) -> Job:
    sink = beam.io.WriteToTFRecord(
        FileSystems.join(output, records.REGION_PAIRS), file_name_suffix=".tfrecord"
    )
    return Job(region_pairs(pairs), len(pairs), beam.Map(_serialized) | sink)


def _serialized(pair: Record) -> bytes:
    return records.region_pair_features().serialize_example(pair)


@tf.function(input_signature=FACES_SPEC, autograph=False)
def _crop_all_regions(images: tf.Tensor, landmarks: tf.Tensor) -> dict[str, tf.Tensor]:
    return crop_regions(images, landmarks, REGIONS.values())


def _crop_pair(pair: tuple[int, list[Record | Reject]], positives: frozenset[int]) -> Record | Reject:
    (index, outcomes), faces = pair, []
    for outcome in outcomes:
        if isinstance(outcome, Reject):
            return Reject(f"pair {index}", f"{outcome.name}: {outcome.reason}")
        faces.append(outcome)
    count("pairs_same" if index in positives else "pairs_different")
    return region_pair(index, index in positives, faces)


def region_pair(index: int, same: bool, faces: Sequence[Record]) -> Record:
    """The region pair record of two face records."""
    crops = _crop_all_regions(*(np.stack([face[key] for face in faces]) for key in ("image", "landmarks")))
    record: Record = {"index": index, "same": same}
    for row, side in enumerate("ab"):
        record[side] = {key: faces[row][key] for key in ("person", "photo", "sha256", "landmarks")}
        record[side]["regions"] = {name: crop.numpy()[row] for name, crop in crops.items()}
    return record
