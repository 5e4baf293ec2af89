"""The SavedModel's signatures, answered by the engine. It reads every format that Pillow does."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from hybrid_tf.errors import PhotoError, TemplateError
from hybrid_tf.faces.flaws import NO_FACE, UNKNOWN_BOX
from hybrid_tf.faces.quality import aligned_fault, assess
from hybrid_tf.faces.selection import faces_in
from hybrid_tf.inference import signatures
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.signatures import FACE, LANDMARKS, OK
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.thresholds import verdict_on
from hybrid_tf.threads import map_in_threads
from hybrid_tf.verdict import Aligned, Face

Columns = Mapping[str, np.ndarray]
Row = dict[str, Any]

_BLANK = Face(
    (0, 0, 0, 0), 0, pixels=Aligned(np.zeros(FACE.shape, np.uint8), np.zeros(LANDMARKS.shape, np.float32))
)
# By an error's code, in the SavedModel's words. Any other status is the error's cause.
_STATUSES = {
    "unreadable": signatures.CORRUPT,
    "truncated": signatures.TRUNCATED,
    "not_a_template": signatures.NO_TEMPLATE,
    "damaged_template": signatures.DAMAGED_TEMPLATE,
    "other_model": signatures.OTHER_TEMPLATE,
}


class _Side(NamedTuple):
    status: str
    face: Face = _BLANK
    template: Template | None = None


class EmbeddedModel:
    def __init__(self, engine: Engine, threshold: float) -> None:
        self._engine, self._threshold = engine, threshold
        self.signatures = signatures.signatures_of(engine.info.architecture)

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
        files, only_first = (row["image_a"], row["image_b"]), signature != "explain"
        return self._compared(
            "image", *map_in_threads(lambda x: self._encoded(_from_file(x, only_first)), files)
        )

    def _encoded(self, side: _Side) -> _Side:
        return side._replace(template=self._engine.encode([side.face])[0]) if side.status == OK else side

    def _from_template(self, stored: bytes) -> _Side:
        try:
            template = self._engine.check(Template.from_bytes(stored))
        except TemplateError as error:
            return _Side(_STATUSES[error.code])
        return _Side(OK, template.face, template)

    def _compared(self, name: str, a: _Side, b: _Side) -> Row:
        outputs = self.signatures["explain"].outputs
        row: Row = {key: np.zeros(outputs[key].shape) for key in ("region_votes", "identity")}
        if a.template and b.template:
            [scores] = self._engine.compare([(a.template, b.template)])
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
            "region_names": [region.name for region in self._engine.info.architecture.regions],
            "model": self._engine.preset.name,
        }


def _from_file(file: bytes, only_first: bool = True) -> _Side:
    try:
        faces = faces_in(file, only_first)
    except PhotoError as error:
        return _Side(_STATUSES.get(error.code, error.cause) if file else signatures.EMPTY)
    return _from_face(faces[0]) if faces else _Side(NO_FACE)


def _from_face(face: Face) -> _Side:
    return _Side(signatures.poor_status(face.flaw) if face.flaw else OK, face)


def _from_aligned(image: np.ndarray, landmarks: np.ndarray) -> _Side:
    if fault := aligned_fault(image, landmarks):
        return _Side(fault)
    grade = assess(image, landmarks, UNKNOWN_BOX)
    return _from_face(Face((0, 0, 0, 0), 1, pixels=Aligned(image, landmarks), **grade))
