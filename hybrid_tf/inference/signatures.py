"""What each served signature takes and gives, for the SavedModel and the embedded server alike."""

from typing import NamedTuple

from hybrid_tf.faces.geometry import CANVAS_SHAPE
from hybrid_tf.presets.architecture import Architecture

MODEL_NAME = "hybrid_tf"
OK, CORRUPT, TRUNCATED, EMPTY = "ok", "corrupt file", "truncated file", "empty file"
NO_TEMPLATE, DAMAGED_TEMPLATE = "not a template", "damaged template"
OTHER_TEMPLATE = "another model's template"
# JSON has no NaN to offer.
UNSCORED = -1.0


class Spec(NamedTuple):
    """`dtype` is TensorFlow's name."""

    shape: tuple[int, ...] = ()
    dtype: str = "float32"


TEXT, FACE, LANDMARKS = Spec((), "string"), Spec(CANVAS_SHAPE, "uint8"), Spec((5, 2))


class Signature(NamedTuple):
    """The specs are of one row."""

    inputs: dict[str, Spec]
    outputs: dict[str, Spec]


def poor_status(flaw: str) -> str:
    return f"face is {flaw}"


def signatures_of(architecture: Architecture) -> dict[str, Signature]:
    photos, regions = {"image_a": TEXT, "image_b": TEXT}, len(architecture.regions)
    verdict = {
        "probability": Spec(()),
        "verdict": TEXT,
        "same": Spec((), "bool"),
        "status": TEXT,
    }
    details = {
        "face_counts": Spec((2,), "int32"),
        "boxes": Spec((2, 4)),
        "weaknesses": Spec((2,), "string"),
        "region_names": Spec((regions,), "string"),
        "region_votes": Spec((regions,)),
        "identity": Spec((int(bool(architecture.identity)),)),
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
