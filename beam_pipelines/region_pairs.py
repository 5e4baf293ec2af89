"""Materialising pairs of faces as their 60 region pairs."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import apache_beam as beam
import numpy as np
import tensorflow as tf
from apache_beam.io.filesystems import FileSystems

from beam_pipelines.align import Record, align_photo
from beam_pipelines.pairing import Use, once_per_photo, photo_uses
from beam_pipelines.runners import Job, count
from hybrid_tf.convnets.regions import crop_regions
from hybrid_tf.data import records
from hybrid_tf.data.split import FACES_SPEC
from hybrid_tf.faces.geometry import REGIONS
from hybrid_tf.people.collection import LabelledPhoto, Reject


class LabelledPair(NamedTuple):
    a: LabelledPhoto
    b: LabelledPhoto
    same: bool


def _uses(pairs: Mapping[int, LabelledPair]) -> list[Use]:
    return photo_uses({(index, pair.same): (pair.a, pair.b) for index, pair in pairs.items()})


def _cutting(trust_boxes: bool) -> beam.PTransform:
    return once_per_photo(functools.partial(align_photo, trust_box=trust_boxes)) | beam.MapTuple(_crop_pair)


def region_pairs(pairs: Mapping[int, LabelledPair], trust_boxes: bool = False) -> beam.PTransform:
    """A source of each pair's record, or of the Reject of its first unusable photo."""
    return beam.Create(_uses(pairs)) | _cutting(trust_boxes)


def region_pairs_job(pairs: Mapping[int, LabelledPair], output: str) -> Job:
    sink = beam.io.WriteToTFRecord(
        FileSystems.join(output, records.REGION_PAIRS), file_name_suffix=".tfrecord"
    )
    return Job(_uses(pairs), _cutting(trust_boxes=False), len(pairs), beam.Map(_serialized) | sink)


def _serialized(pair: Record) -> bytes:
    return records.region_pair_features().serialize_example(pair)


@tf.function(input_signature=FACES_SPEC, autograph=False)
def _crop_all_regions(images: tf.Tensor, landmarks: tf.Tensor) -> dict[str, tf.Tensor]:
    return crop_regions(images, landmarks, REGIONS.values())


def _crop_pair(key: tuple[int, bool], outcomes: list[Record | Reject]) -> Record | Reject:
    (index, same), faces = key, []
    for outcome in outcomes:
        if isinstance(outcome, Reject):
            return Reject(f"pair {index}", f"{outcome.name}: {outcome.reason}")
        faces.append(outcome)
    count("pairs_same" if same else "pairs_different")
    return region_pair(index, same, faces)


def region_pair(index: int, same: bool, faces: Sequence[Record]) -> Record:
    """The region pair record of two face records."""
    crops = _crop_all_regions(*(np.stack([face[key] for face in faces]) for key in ("image", "landmarks")))
    record: Record = {"index": index, "same": same}
    for row, side in enumerate("ab"):
        record[side] = {key: faces[row][key] for key in ("person", "photo", "sha256", "landmarks")}
        record[side]["regions"] = {name: crop.numpy()[row] for name, crop in crops.items()}
    return record
