"""The routes that `serve --gallery` adds."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, UploadFile
from pydantic import BaseModel, Field

from hybrid_tf.inference.gallery import Gallery
from hybrid_tf.serving.rest import MAX_ROWS
from hybrid_tf.serving.uploads import as_photo, queued_router
from hybrid_tf.serving.verifying_routes import Threshold
from hybrid_tf.serving.work_queue import WorkQueue
from hybrid_tf.verdict import Enrollment, Identification


class Person(BaseModel):
    person: str
    photos: int


class People(BaseModel):
    people: list[Person]
    model: str


class Enrolled(BaseModel):
    photos: list[Enrollment]
    model: str


class Identified(BaseModel):
    faces: list[Identification]
    model: str
    warning: str | None = Field(description="Where the threshold is not a measured one, why.")


def gallery_routes(gallery: Gallery, model: str, queue: WorkQueue) -> APIRouter:
    routes = queued_router(queue, "gallery")

    @routes.get("/people")
    async def people() -> People:
        """Lists who is enrolled."""
        listed = [Person(person=name, photos=count) for name, count in gallery.people().items()]
        return People(people=listed, model=model)

    @routes.post("/people")
    async def enroll(name: Annotated[str, Form()], photos: list[UploadFile]) -> Enrolled:
        """Adds one face from each photo to a person. If no photo can be used, the status is 400."""
        if len(photos) > MAX_ROWS:
            raise HTTPException(413, f"photos: more than {MAX_ROWS}; split the request")
        outcomes = gallery.enroll(name, list(map(as_photo, photos)))
        if all(each.reason for each in outcomes):
            raise HTTPException(
                400, f"no photo can be used; {outcomes[0].photo or 'the first'}: {outcomes[0].reason}"
            )
        return Enrolled(photos=outcomes, model=model)

    @routes.delete("/people", status_code=204)
    async def forget(name: str) -> None:
        """Erases a person from the gallery's file."""
        gallery.forget(name)

    @routes.post("/identify")
    async def identify(
        photo: UploadFile,
        far: Annotated[
            float | None, Form(description="The share of unknown faces that may get a name.")
        ] = None,
        threshold: Threshold = None,
    ) -> Identified:
        """Names every face in a photo, or says that it is unknown."""
        faces, caveat = gallery.identify_with_caveat(as_photo(photo), far, threshold)
        return Identified(faces=faces, model=model, warning=caveat)

    return routes
