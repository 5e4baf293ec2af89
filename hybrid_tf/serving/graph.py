"""The served signatures, in stock TensorFlow ops. docs/serving.md describes each."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from hybrid_tf.faces.finding import Faces, blank_faces, find_faces, first_face
from hybrid_tf.faces.regions import FACES_SPEC
from hybrid_tf.model.architecture import Architecture
from hybrid_tf.model.scoring import PairScorer
from hybrid_tf.serving.decoding import decode

OK = "ok"
# JSON has no NaN to offer.
UNSCORED = -1.0

Outputs = dict[str, tf.Tensor]


@tf.function(input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
def _face_in(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, Faces]:
    """Returns a photo's status, its number of faces, and the most prominent (else a blank)."""
    fault, photo = decode(encoded)
    faces = tf.cond(fault == "", lambda: find_faces(photo), lambda: blank_faces(0))
    count = tf.shape(faces.boxes)[0]
    first = (tf.ensure_shape(part, (1, *part.shape[1:])) for part in first_face(faces))
    return tf.where(fault != "", fault, tf.where(count > 0, OK, "no face found")), count, Faces(*first)


def signatures(scorer: PairScorer, architecture: Architecture, threshold: float) -> dict[str, Any]:
    region_names = [region.name for region in architecture.regions]

    def verdict(probability: tf.Tensor) -> Outputs:
        # In float64, as the Verifier compares.
        same = tf.cast(probability, tf.float64) > tf.constant(threshold, tf.float64)
        return {"probability": probability, "same": same}

    @tf.function(autograph=False)
    def explain(image_a: tf.Tensor, image_b: tf.Tensor) -> Outputs:
        (status_a, count_a, a), (status_b, count_b, b) = _face_in(image_a), _face_in(image_b)
        status = tf.where(
            status_a != OK, "image_a: " + status_a, tf.where(status_b != OK, "image_b: " + status_b, OK)
        )
        blanks = [
            tf.constant(UNSCORED),
            tf.zeros(len(region_names)),
            tf.zeros(int(bool(architecture.identity))),
        ]

        def scored() -> list[tf.Tensor]:
            scores = scorer.score(a.images, a.landmarks, b.images, b.landmarks)
            parts = scores.probability, scores.region_votes, scores.identity
            return [tf.reshape(part, blank.shape) for part, blank in zip(parts, blanks, strict=True)]

        probability, region_votes, identity = tf.cond(status == OK, scored, lambda: blanks)
        return verdict(probability) | {
            "status": status,
            "face_counts": tf.stack([count_a, count_b]),
            "boxes": tf.concat([a.boxes, b.boxes], 0),
            "region_names": tf.constant(region_names),
            "region_votes": region_votes,
            "identity": identity,
        }

    def verify(image_a: tf.Tensor, image_b: tf.Tensor) -> Outputs:
        outputs = explain(image_a, image_b)
        return {name: outputs[name] for name in ("probability", "same", "status")}

    def align(image: tf.Tensor) -> Outputs:
        status, _, face = _face_in(image)
        return {"status": status, "face": face.images[0], "landmarks": face.landmarks[0]}

    def verify_aligned(*faces: tf.Tensor) -> Outputs:
        return verdict(scorer.score(*(part[None] for part in faces)).probability[0])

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
