"""Aligning photos in Beam."""

import hashlib
import io
from collections.abc import Sequence
from typing import Any

import apache_beam as beam
import numpy as np
import tensorflow as tf
from apache_beam.io.filesystems import FileSystems

from beam_pipelines.files import photo_bytes
from beam_pipelines.runners import Job, count
from hybrid_tf.data import records
from hybrid_tf.errors import NoFaceError, PhotoError
from hybrid_tf.faces.alignment import align_box
from hybrid_tf.faces.photos import read_photo
from hybrid_tf.faces.resampling import as_planes
from hybrid_tf.faces.selection import faces_in, no_face
from hybrid_tf.faces.settings import MIN_CONFIDENCE
from hybrid_tf.people.collection import LabelledPhoto, Reject

Record = dict[str, Any]

FACES_PREFIX = "faces"
_DOUBTFUL_CONFIDENCE = 0.8


def align_photo(photo: LabelledPhoto, trust_box: bool = False) -> Record | Reject:
    """With `trust_box`, whatever lies in the photo's box is kept as its face: a protocol may name it."""
    try:
        file = photo_bytes(photo.path)
        image, landmarks, confidence = _aligned(file, photo, trust_box)
    except PhotoError as error:
        return Reject(photo.name, error.reason)
    count("photos_aligned")
    if confidence < _DOUBTFUL_CONFIDENCE:
        count("photos_doubtful")
    return {
        "person": photo.person,
        "photo": photo.name,
        "sha256": hashlib.sha256(file).hexdigest(),
        "fold": photo.fold,
        "image": image,
        "landmarks": landmarks,
        "confidence": np.float32(confidence),
    }


def _aligned(file: bytes, photo: LabelledPhoto, trust_box: bool) -> tuple[np.ndarray, np.ndarray, float]:
    if photo.box is None:
        for found in faces_in(file, only_first=True):
            assert found.aligned
            return *found.aligned, found.confidence
        raise no_face()
    pixels, (left, top, right, bottom) = read_photo(file), photo.box
    (height, width, _), side = pixels.shape, right - left
    if 1 < side < 4 * max(height, width) and 0 < left + right < 2 * width and 0 < top + bottom < 2 * height:
        face = align_box(as_planes(pixels), np.array(photo.box, np.float32))
        if trust_box or face.confidence >= MIN_CONFIDENCE:
            return face.image, face.landmarks, face.confidence
    raise NoFaceError("no face at its landmarks", "give them in the upright photo's pixels", "no_face")


def align_job(photos: Sequence[LabelledPhoto], output: str, trust_boxes: bool = False) -> Job:
    """Writes face records. Nothing is shuffled after aligning, so no runner has to hold the faces."""
    return Job(
        photos,
        beam.Map(align_photo, trust_boxes),
        len(photos),
        beam.Map(_serialized)
        | beam.io.WriteToTFRecord(FileSystems.join(output, FACES_PREFIX), file_name_suffix=".tfrecord"),
    )


def _serialized(face: Record) -> bytes:
    # TFDS's own compression level takes longer than aligning the face, to save 7% of the disk.
    png = tf.io.encode_png(face["image"], compression=2).numpy()
    return records.face_features().serialize_example(face | {"image": io.BytesIO(png)})
