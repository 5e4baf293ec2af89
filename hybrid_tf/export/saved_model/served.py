"""The served signatures, in stock TensorFlow ops. docs/serving.md describes each."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from hybrid_tf.export import model_graphs
from hybrid_tf.export.aligned_faces import aligned_fault
from hybrid_tf.export.quality import assess
from hybrid_tf.export.saved_model import templates
from hybrid_tf.export.saved_model.decoding import decode, first_fault
from hybrid_tf.export.saved_model.detector import blank_faces, first_face, quick_search
from hybrid_tf.export.saved_model.full_search import full_search
from hybrid_tf.faces.flaws import ALIGNED_FAULTS, FLAWS, NO_FACE, UNKNOWN_BOX
from hybrid_tf.faces.full_search import TOO_MANY_FACES
from hybrid_tf.faces.networks import mtcnn_weights
from hybrid_tf.faces.settings import CROWD
from hybrid_tf.inference import signatures
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.signatures import OK, UNSCORED, Signature, poor_status, signatures_of
from hybrid_tf.inference.thresholds import is_doubtful, is_same
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.training.fast_features import fast_features
from hybrid_tf.verdict import POOR_QUALITY

Outputs = dict[str, tf.Tensor]

_QUALITY = tf.TensorSpec([], tf.float64)
TEXT, FACE, LANDMARKS = (tf.TensorSpec(*x) for x in (signatures.TEXT, signatures.FACE, signatures.LANDMARKS))


@tf.function(input_signature=[FACE, LANDMARKS, tf.TensorSpec([4])], autograph=False)
def _graded(face: tf.Tensor, landmarks: tf.Tensor, box: tf.Tensor) -> Outputs:
    """The status, the quality and the weakness of a face that was found."""
    quality, flaw = assess(face, landmarks, box)
    quality = tf.cast(quality, tf.float64)
    return {
        "status": tf.where(quality > 0, OK, tf.gather(list(map(poor_status, FLAWS)), flaw)),
        "quality": quality,
        "weakness": tf.where(quality < POOR_QUALITY, tf.gather(FLAWS, flaw), ""),
    }


@tf.function(input_signature=[TEXT, tf.TensorSpec([], tf.bool)], autograph=False)
def _from_file(encoded: tf.Tensor, only_first: tf.Tensor) -> Outputs:
    """A photo's status, its number of faces, and the most prominent (else a blank). As `faces_in`."""
    fault, photo = decode(encoded)
    quick = tf.cond(fault == "", lambda: quick_search(photo), lambda: blank_faces(0))
    will_do = (fault != "") | (
        only_first & (tf.size(quick.confidences) > 0) & (tf.size(quick.confidences) < CROWD)
    )
    faces, is_too_many = tf.cond(will_do, lambda: (quick, False), lambda: full_search(photo, quick))
    count, first = tf.shape(faces.boxes)[0], (part[0] for part in first_face(faces))
    side = dict(zip(("box", "face", "landmarks", "confidence", "photo_landmarks"), first, strict=True))
    side |= _graded(side["face"], side["landmarks"], side["box"])
    faults = (
        (fault != "", fault),
        (is_too_many, TOO_MANY_FACES),
        (count == 0, NO_FACE),
        (True, side["status"]),
    )
    weakness = tf.where(count > 0, side["weakness"], "")
    return side | {"status": first_fault(*faults), "count": count, "weakness": weakness}


class Served(tf.Module):
    """The export's root. Each public method answers one row of the signature that has its name."""

    def __init__(self, engine: Engine, threshold: float) -> None:
        super().__init__()
        # In a function, or saving would take in the Keras layers and not only their weights.
        model = Hybrid.from_stored(engine.preset)
        self.weights, self._model = [weight.value for weight in model.weights], lambda: model
        self._engine, self._threshold = engine, threshold
        encoded = {"face": FACE, "landmarks": LANDMARKS, "vector": tf.TensorSpec([engine.dimensions])}
        # Traced now, because saving would trace them again and store every network several times.
        self._from_file = _from_file.get_concrete_function()
        self._fault = _traced(
            lambda *x: tf.gather(ALIGNED_FAULTS, aligned_fault(mtcnn_weights(), *x)), FACE, LANDMARKS
        )
        self._encoded = _traced(self._encode_face, TEXT, FACE, LANDMARKS)
        self._compared = _traced(
            self._compare_faces, TEXT, *[encoded | {"status": TEXT, "quality": _QUALITY}] * 2
        )

    def _encode_face(self, status: tf.Tensor, face: tf.Tensor, landmarks: tf.Tensor) -> Outputs:
        vector = tf.cond(
            status == OK,
            lambda: tf.reshape(
                model_graphs.embed(self._model(), face[None], landmarks[None]), [self._engine.dimensions]
            ),
            lambda: tf.zeros(self._engine.dimensions),
        )
        return {"status": status, "face": face, "landmarks": landmarks, "vector": vector}

    def _compare_faces(self, name: tf.Tensor, a: Outputs, b: Outputs) -> Outputs:
        """The status calls the sides `name`_a and `name`_b."""
        engine, architecture = self._engine, self._engine.info.architecture
        status = tf.where(b["status"] != OK, name + "_b: " + b["status"], OK)
        status = tf.where(a["status"] != OK, name + "_a: " + a["status"], status)
        sizes = len(architecture.regions), int(bool(architecture.identity))
        blanks = [tf.constant(UNSCORED), *map(tf.zeros, sizes)]

        def scored() -> list[tf.Tensor]:
            sides = ({key: value[None] for key, value in side.items()} for side in (a, b))
            probability, _, *others = model_graphs.score(self._model(), sides, fast_features)
            parts = (engine.info.rescaling or tf.identity)(probability), *others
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

    def explain(self, *images: tf.Tensor, only_first: bool = False) -> Outputs:
        a, b = (self._from_file(image, tf.constant(only_first)) for image in images)
        regions = [region.name for region in self._engine.info.architecture.regions]
        return self._compared(tf.constant("image"), self._with_vector(a), self._with_vector(b)) | {
            "face_counts": tf.stack([a["count"], b["count"]]),
            "boxes": tf.stack([a["box"], b["box"]]),
            "weaknesses": tf.stack([a["weakness"], b["weakness"]]),
            "region_names": tf.constant(regions, tf.string),
            "model": tf.constant(self._engine.preset.name),
        }

    def serving_default(self, *images: tf.Tensor) -> Outputs:
        return self.explain(*images, only_first=True)

    def align(self, image: tf.Tensor) -> Outputs:
        return self._from_file(image, tf.constant(True))

    def aligned(self, *parts: tf.Tensor) -> Outputs:
        def side(face: tf.Tensor, landmarks: tf.Tensor) -> Outputs:
            fault, grade = self._fault(face, landmarks), _graded(face, landmarks, tf.constant(UNKNOWN_BOX))
            status = tf.where(fault != "", fault, grade["status"])
            return self._with_vector(grade | {"status": status, "face": face, "landmarks": landmarks})

        return self._compared(tf.constant("face"), side(*parts[:2]), side(*parts[2:]))

    def encode(self, image: tf.Tensor) -> Outputs:
        side = self.align(image)
        packed = templates.pack(self._engine, side, self._with_vector(side)["vector"])
        return side | {"template_bytes": tf.where(side["status"] == OK, packed, "")}

    def compare(self, *stored: tf.Tensor) -> Outputs:
        return self._compared(tf.constant("template"), *map(self._from_template, stored))

    def _from_template(self, stored: tf.Tensor) -> Outputs:
        fault, side = templates.unpack(self._engine, stored)
        status, is_foreign = tf.where(fault != "", fault, OK), side.pop("is_foreign")
        again = self._encoded(tf.where(is_foreign, status, ""), side["face"], side["landmarks"])["vector"]
        return side | {"status": status, "vector": tf.where(is_foreign, again, side["vector"])}

    def signature_functions(self) -> dict[str, Any]:
        described = signatures_of(self._engine.info.architecture)
        return {name: _row_by_row(getattr(self, name), each) for name, each in described.items()}


def _traced(function: Callable[..., Any], *specs: Any) -> Any:
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def _row_by_row(answer: Callable[..., Outputs], signature: Signature) -> Any:
    """A signature that answers one row after another, so that memory does not grow with the request."""
    specs = [tf.TensorSpec([None, *spec.shape], spec.dtype, name) for name, spec in signature.inputs.items()]

    def row(*values: tf.Tensor) -> Outputs:
        outputs = answer(*values)
        return {name: tf.ensure_shape(outputs[name], spec.shape) for name, spec in signature.outputs.items()}

    traced = _traced(row, *(tf.TensorSpec(*spec) for spec in signature.inputs.values()))

    @tf.function(input_signature=specs, autograph=False)
    def whole(*columns: tf.Tensor) -> Outputs:
        rows = tf.stack([tf.shape(column)[0] for column in columns])
        check = tf.debugging.assert_equal(rows, rows[0], "every input must have as many rows")
        with tf.control_dependencies([check]):
            return tf.map_fn(
                lambda each: traced(*each),
                columns,
                fn_output_signature={name: tf.TensorSpec(*spec) for name, spec in signature.outputs.items()},
                parallel_iterations=2,
            )

    return whole
