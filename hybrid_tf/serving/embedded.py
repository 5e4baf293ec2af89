"""The SavedModel's signatures, answered in this process by a Verifier.

That starts sooner than loading an export would, shares its graphs with the other routes, and reads every
format that Pillow does.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from hybrid_tf.errors import PhotoError, TemplateError
from hybrid_tf.faces.flaws import FLAWS, graded
from hybrid_tf.faces.photos import read_photo
from hybrid_tf.faces.quality import UNKNOWN_BOX, assess
from hybrid_tf.faces.selection import faces_in
from hybrid_tf.inference.template import MAGIC, Template
from hybrid_tf.inference.thresholds import verdict_on
from hybrid_tf.inference.verifier import Verifier
from hybrid_tf.runtime import usable_cores
from hybrid_tf.serving import signatures
from hybrid_tf.serving.aligned_faces import face_fault
from hybrid_tf.serving.decoding import CORRUPT, check_file
from hybrid_tf.serving.headers import JPEG, PNG
from hybrid_tf.serving.signatures import FACE, LANDMARKS, OK
from hybrid_tf.serving.warm_up import drawn_face
from hybrid_tf.verdict import Aligned, Face

Columns = Mapping[str, np.ndarray]
Row = dict[str, Any]

_BLANK = Face(
    (0, 0, 0, 0), 0, pixels=Aligned(np.zeros(FACE.shape, np.uint8), np.zeros(LANDMARKS.shape, np.float32))
)


class _Side(NamedTuple):
    status: str
    face: Face = _BLANK
    template: Template | None = None


class EmbeddedModel:
    def __init__(self, verifier: Verifier, threshold: float) -> None:
        self._scorer, self._threshold = verifier.scorer, threshold
        self._helpers = ThreadPoolExecutor(usable_cores())
        self.signatures = signatures.signatures_of(verifier.info.architecture)
        # The first calls trace and optimise the graphs, part of which can go on side by side.
        detecting = self._helpers.submit(verifier.detect, drawn_face())
        self._compared("face", *[self._encoded(_Side(OK))] * 2)
        detecting.result()

    def predict(self, signature: str, inputs: Columns) -> Iterator[Row]:
        """Computes each row only when it is asked for, and holds one row's pixels at a time."""
        for values in zip(*inputs.values(), strict=True):
            outputs = self._answer(signature, dict(zip(inputs, values, strict=True)))
            yield {name: outputs[name] for name in sorted(self.signatures[signature].outputs)}

    def _answer(self, signature: str, row: Row) -> Row:
        match signature:
            case "align":
                status, face, _ = _from_file(row["image"])
                return dict(zip(("face", "landmarks"), face.aligned or (), strict=True), status=status)
            case "encode":
                status, _, template = self._encoded(_from_file(row["image"]))
                return {"status": status, "template_bytes": template.to_bytes() if template else b""}
            case "aligned":
                sides = (_from_aligned(row[f"face_{x}"], row[f"landmarks_{x}"]) for x in "ab")
                return self._compared("face", *map(self._encoded, sides))
            case "compare":
                return self._compared("template", *(self._from_template(row[f"template_{x}"]) for x in "ab"))
        # Finding a face keeps about one core busy, so the two photos are searched side by side.
        b = self._helpers.submit(lambda: self._encoded(_from_file(row["image_b"])))
        return self._compared("image", self._encoded(_from_file(row["image_a"])), b.result())

    def _encoded(self, side: _Side) -> _Side:
        return side._replace(template=self._scorer.encode([side.face])[0]) if side.status == OK else side

    def _from_template(self, stored: bytes) -> _Side:
        try:
            if (template := Template.from_bytes(stored)).model not in self._scorer.template_models:
                return _Side(signatures.OTHER_TEMPLATE)
            self._scorer.check(template, "template")
        except TemplateError:
            return _Side(signatures.DAMAGED_TEMPLATE if stored.startswith(MAGIC) else signatures.NO_TEMPLATE)
        return _Side(OK, template.face, template)

    def _compared(self, name: str, a: _Side, b: _Side) -> Row:
        outputs = self.signatures["explain"].outputs
        row: Row = {key: np.zeros(outputs[key].shape) for key in ("region_votes", "identity")}
        if a.template and b.template:
            [scores] = self._scorer.compare([(a.template, b.template)])
            verdict = verdict_on(float(scores.probability), self._threshold, (a.face, b.face))
            row |= scores._asdict() | {"status": OK, "verdict": verdict}
        else:
            status = f"{name}_a: {a.status}" if a.status != OK else f"{name}_b: {b.status}"
            row |= {"probability": signatures.UNSCORED, "status": status, "verdict": ""}
        return row | {
            "same": row["verdict"] == "same",
            "weaknesses": [a.face.weakness or "", b.face.weakness or ""],
            "face_counts": [a.face.count, b.face.count],
            "boxes": np.array([a.face.box, b.face.box], float),
            "region_names": [region.name for region in self._scorer.info.architecture.regions],
            "model": self._scorer.name,
        }


def _from_file(file: bytes) -> _Side:
    try:
        faces = faces_in(read_photo(file, "photo"), "photo")
    except PhotoError as error:
        return _Side(_fault(file, error))
    return _from_face(faces[0]) if faces else _Side(signatures.NO_FACE)


def _from_face(face: Face) -> _Side:
    return _Side(signatures.poor_status(face.flaw) if face.flaw else OK, face)


def _from_aligned(image: np.ndarray, landmarks: np.ndarray) -> _Side:
    if fault := face_fault(tf.constant(image), tf.constant(landmarks)).numpy().decode():
        return _Side(fault)
    [quality], [flaw] = assess(tf.constant(image[None]), tf.constant([UNKNOWN_BOX]))
    grade = graded(float(quality), FLAWS[flaw])
    return _from_face(Face((0, 0, 0, 0), 1, pixels=Aligned(image, landmarks), **grade))


def _fault(file: bytes, error: PhotoError) -> str:
    """In a few words, which for a JPEG or PNG are those that TensorFlow Serving would give."""
    if not file or file.startswith((JPEG, PNG)):
        try:
            return check_file(tf.constant(file))[0].numpy().decode() or CORRUPT
        except tf.errors.OpError:  # Its compressed metadata is damaged.
            return CORRUPT
    cause = str(error).removeprefix("photo: ").partition(";")[0]
    return CORRUPT if cause.startswith("cannot be read") else cause
