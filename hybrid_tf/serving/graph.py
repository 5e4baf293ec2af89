"""The served signatures, in stock TensorFlow ops. docs/serving.md describes each."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from hybrid_tf.faces.alignment import FACES_SPEC, PHOTO_SPEC
from hybrid_tf.faces.detector import blank_faces, find_faces, first_face
from hybrid_tf.faces.quality import FLAWS, assess
from hybrid_tf.inference.scorer import Scorer
from hybrid_tf.inference.thresholds import is_same
from hybrid_tf.serving.aligned_faces import face_fault
from hybrid_tf.serving.decoding import FILE_SPEC, check_file, decode

OK = "ok"
# JSON has no NaN to offer.
UNSCORED = -1.0

Outputs = dict[str, tf.Tensor]

_TEXT = tf.TensorSpec([], tf.string)
_FACE, _LANDMARKS = (tf.TensorSpec(spec.shape[1:], spec.dtype) for spec in FACES_SPEC)
# One side of a pair: a photo's status, its number of faces, and the most prominent (else a blank).
_SIDE = {
    "status": _TEXT,
    "count": tf.TensorSpec([], tf.int32),
    "box": tf.TensorSpec([4]),
    "face": _FACE,
    "landmarks": _LANDMARKS,
}


def _clarity(face: tf.Tensor) -> tf.Tensor:
    """The status of a face that was found."""
    quality, flaw = assess(face[None])
    return tf.where(quality[0] > 0, OK, tf.gather([f"face is {name}" for name in FLAWS], flaw[0]))


@tf.function(input_signature=[_TEXT, PHOTO_SPEC], autograph=False)
def _from_pixels(fault: tf.Tensor, photo: tf.Tensor) -> Outputs:
    faces = tf.cond(fault == "", lambda: find_faces(photo), lambda: blank_faces(0))
    count, first = tf.shape(faces.boxes)[0], first_face(faces)
    status = tf.where(fault != "", fault, tf.where(count > 0, _clarity(first.images[0]), "no face found"))
    return dict(zip(_SIDE, (status, count, first.boxes[0], first.images[0], first.landmarks[0]), strict=True))


@tf.function(input_signature=[FILE_SPEC], autograph=False)
def _from_file(encoded: tf.Tensor) -> Outputs:
    return _from_pixels(*decode(encoded))


@tf.function(input_signature=[_FACE, _LANDMARKS], autograph=False)
def _from_aligned(face: tf.Tensor, landmarks: tf.Tensor) -> Outputs:
    fault = face_fault(face, landmarks)
    status = tf.where(fault != "", fault, _clarity(face))
    return dict(zip(_SIDE, (status, tf.constant(1), tf.zeros(4), face, landmarks), strict=True))


class Served(tf.Module):
    """The export's root. It keeps the steps of a row, for the embedded server, which decodes with Pillow."""

    def __init__(self, scorer: Scorer, threshold: float) -> None:
        super().__init__()
        self.weights = [weight.value for weight in scorer.model.weights]
        # Traced now, because saving would trace them again and store every network twice.
        self.check_file = check_file.get_concrete_function()
        self.from_pixels = _from_pixels.get_concrete_function()
        self.from_aligned = _from_aligned.get_concrete_function()
        self.compare = _comparison(scorer, threshold).get_concrete_function()


def _comparison(scorer: Scorer, threshold: float) -> Any:
    architecture = scorer.info.architecture
    region_names = [region.name for region in architecture.regions]

    @tf.function(input_signature=[_TEXT, _SIDE, _SIDE], autograph=False)
    def compare(name: tf.Tensor, a: Outputs, b: Outputs) -> Outputs:
        """The status calls the sides `name`_a and `name`_b."""
        status = tf.where(b["status"] != OK, name + "_b: " + b["status"], OK)
        status = tf.where(a["status"] != OK, name + "_a: " + a["status"], status)
        blanks = [
            tf.constant(UNSCORED),
            tf.zeros(len(region_names)),
            tf.zeros(int(bool(architecture.identity))),
        ]

        def scored() -> list[tf.Tensor]:
            faces, landmarks = (tf.stack([a[key], b[key]]) for key in ("face", "landmarks"))
            both = faces, landmarks, scorer.embed(faces, landmarks)
            scores = scorer.score(
                *(scorer.encoded(*(part[row : row + 1] for part in both)) for row in (0, 1))
            )
            parts = scores.probability, scores.region_votes, scores.identity
            return [tf.reshape(part, blank.shape) for part, blank in zip(parts, blanks, strict=True)]

        probability, region_votes, identity = tf.cond(status == OK, scored, lambda: blanks)
        return {
            "probability": probability,
            "same": is_same(tf.cast(probability, tf.float64), tf.constant(threshold, tf.float64)),
            "status": status,
            "face_counts": tf.stack([a["count"], b["count"]]),
            "boxes": tf.stack([a["box"], b["box"]]),
            "region_names": tf.constant(region_names, tf.string),
            "region_votes": region_votes,
            "identity": identity,
        }

    return compare


def signatures(served: Served) -> dict[str, Any]:
    def verdict(outputs: Outputs) -> Outputs:
        return {name: outputs[name] for name in ("probability", "same", "status")}

    def explain(image_a: tf.Tensor, image_b: tf.Tensor) -> Outputs:
        return served.compare(tf.constant("image"), _from_file(image_a), _from_file(image_b))

    def verify(image_a: tf.Tensor, image_b: tf.Tensor) -> Outputs:
        return verdict(explain(image_a, image_b))

    def align(image: tf.Tensor) -> Outputs:
        side = _from_file(image)
        return {name: side[name] for name in ("status", "face", "landmarks")}

    def verify_aligned(*parts: tf.Tensor) -> Outputs:
        a, b = _from_aligned(*parts[:2]), _from_aligned(*parts[2:])
        return verdict(served.compare(tf.constant("face"), a, b))

    photo, (face, landmarks) = tf.TensorSpec([None], tf.string), FACES_SPEC
    return {
        "serving_default": _row_by_row(verify, image_a=photo, image_b=photo),
        "explain": _row_by_row(explain, image_a=photo, image_b=photo),
        "align": _row_by_row(align, image=photo),
        "aligned": _row_by_row(
            verify_aligned, face_a=face, landmarks_a=landmarks, face_b=face, landmarks_b=landmarks
        ),
    }


def _row_by_row(answer: Callable[..., Outputs], **inputs: tf.TensorSpec) -> Any:
    """A signature that answers one row after another, so that memory does not grow with the request."""
    specs = [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in inputs.items()]
    row = tf.function(answer, autograph=False).get_concrete_function(
        *(tf.TensorSpec(spec.shape[1:], spec.dtype) for spec in specs)
    )
    outputs = {
        name: tf.TensorSpec(output.shape, output.dtype) for name, output in row.structured_outputs.items()
    }

    @tf.function(input_signature=specs, autograph=False)
    def signature(*columns: tf.Tensor) -> Outputs:
        rows = tf.stack([tf.shape(column)[0] for column in columns])
        check = tf.debugging.assert_equal(rows, rows[0], "every input must have as many rows")
        with tf.control_dependencies([check]):
            return tf.map_fn(
                lambda each: row(*each), columns, fn_output_signature=outputs, parallel_iterations=2
            )

    return signature
