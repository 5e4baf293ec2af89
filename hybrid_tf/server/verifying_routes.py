"""The routes that find and compare the faces of uploaded photos."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field

from hybrid_tf.errors import errors_about
from hybrid_tf.faces.photos import read_photo
from hybrid_tf.faces.selection import faces_in
from hybrid_tf.inference import explanation
from hybrid_tf.inference.matching import Candidates, best_matches
from hybrid_tf.inference.thresholds import threshold_for_pair
from hybrid_tf.inference.verifier import Verifier
from hybrid_tf.server.uploads import as_data_uri, as_photo, face_in, name_of, queued_router
from hybrid_tf.server.work_queue import WorkQueue
from hybrid_tf.threads import map_in_threads
from hybrid_tf.verdict import Verdict

_PREVIEW_SIDE, _CARD_SIDE = 900, 128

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
    pictures: list[str] = Field(description="Each face, small and upright, if they were asked for.")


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
        if far is None and threshold is None:
            threshold = default_threshold
        threshold, names = threshold_for_pair(verifier.info, far, threshold), list(map(name_of, (a, b)))
        faces = list(
            map_in_threads(lambda x: face_in(*x), ((a, face_a, "face_a", 0), (b, face_b, "face_b", 1)))
        )
        first, second = verifier.engine.encode(faces)
        [result] = best_matches(verifier.engine, [Candidates([first], [second], names)], threshold)
        verdict = Comparison(**asdict(result))
        if explain:
            why = explanation.explain(verifier.engine, result, faces)
            pictures = [as_data_uri(face.image, _PREVIEW_SIDE) for face in why.faces]
            verdict.explanation = Explanation(
                pictures=pictures, parts=why.parts, summary=why.summary, strangers=why.strangers
            )
        return verdict

    @routes.post("/detect")
    async def detect(photo: UploadFile, pictures: Annotated[bool, Form()] = False) -> Detection:
        """Finds every face in a photo, the most prominent first."""
        with errors_about(name_of(photo)):
            pixels = read_photo(as_photo(photo))
            faces = faces_in(pixels)
        return Detection(
            faces=[FoundFace(**asdict(face)) for face in faces],
            width=pixels.shape[1],
            height=pixels.shape[0],
            preview=as_data_uri(pixels, _PREVIEW_SIDE),
            pictures=[as_data_uri(x.aligned.image, _CARD_SIDE) for x in faces if pictures and x.aligned],
        )

    return routes
