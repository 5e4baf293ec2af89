"""The served signatures, in stock TensorFlow ops. docs/serving.md describes each."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from hybrid_tf.faces.detector import blank_faces, find_faces, first_face
from hybrid_tf.faces.flaws import FLAWS
from hybrid_tf.faces.quality import UNKNOWN_BOX, assess
from hybrid_tf.inference.scorer import Scorer
from hybrid_tf.inference.thresholds import is_doubtful, is_same
from hybrid_tf.serving import templates
from hybrid_tf.serving.aligned_faces import face_fault
from hybrid_tf.serving.decoding import decode
from hybrid_tf.serving.signatures import (
    FACE,
    LANDMARKS,
    NO_FACE,
    OK,
    TEXT,
    UNSCORED,
    Signature,
    poor_status,
    signatures_of,
)
from hybrid_tf.verdict import POOR_QUALITY

Outputs = dict[str, tf.Tensor]

_QUALITY = tf.TensorSpec([], tf.float64)


def _graded(face: tf.Tensor, box: tf.Tensor) -> Outputs:
    """The status, the quality and the weakness of a face that was found."""
    quality, flaw = (each[0] for each in assess(face[None], box[None]))
    quality = tf.cast(quality, tf.float64)
    return {
        "status": tf.where(quality > 0, OK, tf.gather(list(map(poor_status, FLAWS)), flaw)),
        "quality": quality,
        "weakness": tf.where(quality < POOR_QUALITY, tf.gather(FLAWS, flaw), ""),
    }


@tf.function(input_signature=[TEXT], autograph=False)
def _from_file(encoded: tf.Tensor) -> Outputs:
    """A photo's status, its number of faces, and the most prominent (else a blank)."""
    fault, photo = decode(encoded)
    faces = tf.cond(fault == "", lambda: find_faces(photo), lambda: blank_faces(0))
    count, first = tf.shape(faces.boxes)[0], (part[0] for part in first_face(faces))
    side = dict(zip(("box", "face", "landmarks", "confidence", "photo_landmarks"), first, strict=True))
    side |= _graded(side["face"], side["box"])
    status = tf.where(fault != "", fault, tf.where(count > 0, side["status"], NO_FACE))
    return side | {"status": status, "count": count, "weakness": tf.where(count > 0, side["weakness"], "")}


class Served(tf.Module):
    """The export's root. Each public method answers one row of the signature that has its name."""

    def __init__(self, scorer: Scorer, threshold: float) -> None:
        super().__init__()
        self.weights = [weight.value for weight in scorer.model.weights]
        self._scorer, self._threshold = scorer, threshold
        encoded = {"face": FACE, "landmarks": LANDMARKS, "vector": tf.TensorSpec([scorer.dimensions])}
        # Traced now, because saving would trace them again and store every network several times.
        self._from_file = _from_file.get_concrete_function()
        self._encoded = _traced(self._encode_face, TEXT, FACE, LANDMARKS)
        self._compared = _traced(
            self._compare_faces, TEXT, *[encoded | {"status": TEXT, "quality": _QUALITY}] * 2
        )

    def _encode_face(self, status: tf.Tensor, face: tf.Tensor, landmarks: tf.Tensor) -> Outputs:
        vector = tf.cond(
            status == OK,
            lambda: tf.reshape(self._scorer.embed(face[None], landmarks[None]), [self._scorer.dimensions]),
            lambda: tf.zeros(self._scorer.dimensions),
        )
        return {"status": status, "face": face, "landmarks": landmarks, "vector": vector}

    def _compare_faces(self, name: tf.Tensor, a: Outputs, b: Outputs) -> Outputs:
        """The status calls the sides `name`_a and `name`_b."""
        scorer, architecture = self._scorer, self._scorer.info.architecture
        status = tf.where(b["status"] != OK, name + "_b: " + b["status"], OK)
        status = tf.where(a["status"] != OK, name + "_a: " + a["status"], status)
        sizes = len(architecture.regions), int(bool(architecture.identity))
        blanks = [tf.constant(UNSCORED), *map(tf.zeros, sizes)]

        def scored() -> list[tf.Tensor]:
            sides = (
                scorer.encoded(*(x[key][None] for key in ("face", "landmarks", "vector"))) for x in (a, b)
            )
            scores = scorer.score(*sides)
            parts = scores.probability, scores.region_votes, scores.identity
            return [tf.reshape(part, blank.shape) for part, blank in zip(parts, blanks, strict=True)]

        probability, region_votes, identity = tf.cond(status == OK, scored, lambda: blanks)
        exact = tf.cast(probability, tf.float64)
        same = is_same(exact, tf.constant(self._threshold, tf.float64))
        other = tf.where(is_doubtful(exact, tf.minimum(a["quality"], b["quality"])), "unsure", "different")
        return {
            "probability": probability,
            "verdict": tf.where(status == OK, tf.where(same, "same", other), ""),
            "same": same,
            "status": status,
            "region_votes": region_votes,
            "identity": identity,
        }

    def _with_vector(self, side: Outputs) -> Outputs:
        return self._encoded(side["status"], side["face"], side["landmarks"]) | {"quality": side["quality"]}

    def explain(self, image_a: tf.Tensor, image_b: tf.Tensor) -> Outputs:
        a, b = self._from_file(image_a), self._from_file(image_b)
        regions = [region.name for region in self._scorer.info.architecture.regions]
        return self._compared(tf.constant("image"), self._with_vector(a), self._with_vector(b)) | {
            "face_counts": tf.stack([a["count"], b["count"]]),
            "boxes": tf.stack([a["box"], b["box"]]),
            "weaknesses": tf.stack([a["weakness"], b["weakness"]]),
            "region_names": tf.constant(regions, tf.string),
            "model": tf.constant(self._scorer.name),
        }

    serving_default = explain

    def align(self, image: tf.Tensor) -> Outputs:
        return self._from_file(image)

    def aligned(self, *parts: tf.Tensor) -> Outputs:
        def side(face: tf.Tensor, landmarks: tf.Tensor) -> Outputs:
            fault, grade = face_fault(face, landmarks), _graded(face, tf.constant(UNKNOWN_BOX))
            status = tf.where(fault != "", fault, grade["status"])
            return self._with_vector(grade | {"status": status, "face": face, "landmarks": landmarks})

        return self._compared(tf.constant("face"), side(*parts[:2]), side(*parts[2:]))

    def encode(self, image: tf.Tensor) -> Outputs:
        side = self._from_file(image)
        packed = templates.pack(self._scorer, side, self._with_vector(side)["vector"])
        return side | {"template_bytes": tf.where(side["status"] == OK, packed, "")}

    def compare(self, *stored: tf.Tensor) -> Outputs:
        unpacked = (templates.unpack(self._scorer, each) for each in stored)
        sides = (side | {"status": tf.where(fault != "", fault, OK)} for fault, side in unpacked)
        return self._compared(tf.constant("template"), *sides)

    def signature_functions(self) -> dict[str, Any]:
        described = signatures_of(self._scorer.info.architecture)
        return {name: _row_by_row(getattr(self, name), each) for name, each in described.items()}


def _traced(function: Callable[..., Outputs], *specs: Any) -> Any:
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def _row_by_row(answer: Callable[..., Outputs], signature: Signature) -> Any:
    """A signature that answers one row after another, so that memory does not grow with the request."""
    specs = [tf.TensorSpec([None, *spec.shape], spec.dtype, name) for name, spec in signature.inputs.items()]

    def row(*values: tf.Tensor) -> Outputs:
        outputs = answer(*values)
        return {name: tf.ensure_shape(outputs[name], spec.shape) for name, spec in signature.outputs.items()}

    traced = _traced(row, *signature.inputs.values())

    @tf.function(input_signature=specs, autograph=False)
    def whole(*columns: tf.Tensor) -> Outputs:
        rows = tf.stack([tf.shape(column)[0] for column in columns])
        check = tf.debugging.assert_equal(rows, rows[0], "every input must have as many rows")
        with tf.control_dependencies([check]):
            return tf.map_fn(
                lambda each: traced(*each),
                columns,
                fn_output_signature=signature.outputs,
                parallel_iterations=2,
            )

    return whole
