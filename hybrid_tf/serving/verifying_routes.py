"""The routes that find and compare the faces of uploaded photos."""

from dataclasses import asdict, replace
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field

from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.photos import photo_name, read_photo
from hybrid_tf.faces.selection import clear_faces, faces_in, select_faces
from hybrid_tf.inference import explanation
from hybrid_tf.inference.reasons import why_unsure
from hybrid_tf.inference.verifier import Verifier
from hybrid_tf.serving.uploads import as_data_uri, as_photo, queued_router
from hybrid_tf.serving.work_queue import WorkQueue
from hybrid_tf.verdict import Face, Verdict

_PREVIEW_SIDE = 900

Far = Annotated[float | None, Form(description="The false-accept rate. By default, the server's.")]
Threshold = Annotated[
    float | None, Form(description="In place of far, the probability that must be exceeded.")
]
FaceNumber = Annotated[int, Form(ge=0, description="Which face to take, from 0, the most prominent.")]


class FoundFace(BaseModel):
    box: tuple[int, int, int, int] = Field(description="Left, top, right and bottom, in the photo's pixels.")
    count: int
    landmarks: list[tuple[float, float]]
    quality: float
    flaw: str | None
    confidence: float
    weakness: str | None


class Detection(BaseModel):
    faces: list[FoundFace]
    width: int
    height: int
    preview: str = Field(description="A small JPEG of the photo as the server reads it, as a data URI.")


class Explanation(BaseModel):
    pictures: list[str] = Field(description="Both aligned faces, as data URIs.")
    parts: list[explanation.Part]
    summary: str
    strangers: str


class Comparison(BaseModel):
    probability: float
    verdict: Verdict
    same: bool
    threshold: float
    faces: list[FoundFace]
    model: str
    reason: str | None = Field(description="Why the verdict is unsure, and what would help.")
    explanation: Explanation | None = None


def verifying_routes(verifier: Verifier, default_threshold: float, queue: WorkQueue) -> APIRouter:
    routes = queued_router(queue, "verifying")

    @routes.post("/verify")
    async def verify(
        a: UploadFile,
        b: UploadFile,
        far: Far = None,
        threshold: Threshold = None,
        face_a: FaceNumber = 0,
        face_b: FaceNumber = 0,
        explain: Annotated[bool, Form(description="Whether to add what moved the verdict.")] = False,
    ) -> Comparison:
        """Says whether two photos show the same person."""
        faces = _face(a, face_a, "a"), _face(b, face_b, "b")
        if far is None and threshold is None:
            threshold = default_threshold
        result = verifier.verify(*faces, far=far, threshold=threshold)
        if result.reason:  # The faces have lost their photos' names.
            names = [photo_name(upload.filename or "") for upload in (a, b)]
            result = replace(
                result, reason=why_unsure(verifier.info, result.probability, result.faces, names)
            )
        verdict = Comparison(**asdict(result))
        if explain:
            why = explanation.explain(verifier.scorer, result, faces)
            pictures = [as_data_uri(face.image, _PREVIEW_SIDE) for face in why.faces]
            verdict.explanation = Explanation(
                pictures=pictures, parts=why.parts, summary=why.summary, strangers=why.strangers
            )
        return verdict

    @routes.post("/detect")
    async def detect(photo: UploadFile) -> Detection:
        """Finds every face in a photo, the most prominent first."""
        pixels = read_photo(file := as_photo(photo), photo_name(file, "photo"))
        faces = [FoundFace(**asdict(face)) for face in verifier.detect(pixels)]
        height, width, _ = pixels.shape
        return Detection(faces=faces, width=width, height=height, preview=as_data_uri(pixels, _PREVIEW_SIDE))

    return routes


def _face(upload: UploadFile, number: int, field: str) -> Face:
    name = photo_name(file := as_photo(upload), field)
    faces = faces_in(file, name)
    if faces and number >= len(faces):
        raise HybridTFError(
            f"{name}: has no face number {number}; give face_{field} from 0 to {len(faces) - 1}"
        )
    return clear_faces(select_faces(faces[number:], "prominent", name), name)[0]
