"""What each served signature takes and gives, for the SavedModel and the embedded server alike."""

from typing import NamedTuple

import tensorflow as tf

from hybrid_tf.faces.alignment import FACES_SPEC
from hybrid_tf.model.architecture import Architecture

MODEL_NAME = "hybrid_tf"
OK, NO_FACE = "ok", "no face found"
NO_TEMPLATE, DAMAGED_TEMPLATE, OTHER_TEMPLATE = (
    "not a template",
    "damaged template",
    "another model's template",
)
# JSON has no NaN to offer.
UNSCORED = -1.0

TEXT = tf.TensorSpec([], tf.string)
FACE, LANDMARKS = (tf.TensorSpec(spec.shape[1:], spec.dtype) for spec in FACES_SPEC)


class Signature(NamedTuple):
    """The specs are of one row."""

    inputs: dict[str, tf.TensorSpec]
    outputs: dict[str, tf.TensorSpec]


def poor_status(flaw: str) -> str:
    return f"face is {flaw}"


def signatures_of(architecture: Architecture) -> dict[str, Signature]:
    photos, regions = {"image_a": TEXT, "image_b": TEXT}, len(architecture.regions)
    verdict = {
        "probability": tf.TensorSpec([]),
        "verdict": TEXT,
        "same": tf.TensorSpec([], tf.bool),
        "status": TEXT,
    }
    details = {
        "face_counts": tf.TensorSpec([2], tf.int32),
        "boxes": tf.TensorSpec([2, 4]),
        "weaknesses": tf.TensorSpec([2], tf.string),
        "region_names": tf.TensorSpec([regions], tf.string),
        "region_votes": tf.TensorSpec([regions]),
        "identity": tf.TensorSpec([int(bool(architecture.identity))]),
        "model": TEXT,
    }
    faces = {"face_a": FACE, "landmarks_a": LANDMARKS, "face_b": FACE, "landmarks_b": LANDMARKS}
    return {
        "serving_default": Signature(photos, verdict),
        "explain": Signature(photos, verdict | details),
        "align": Signature({"image": TEXT}, {"status": TEXT, "face": FACE, "landmarks": LANDMARKS}),
        "aligned": Signature(faces, verdict),
        # TensorFlow Serving's REST API answers in base64 where a name ends in _bytes.
        "encode": Signature({"image": TEXT}, {"status": TEXT, "template_bytes": TEXT}),
        "compare": Signature({"template_a": TEXT, "template_b": TEXT}, verdict),
    }
