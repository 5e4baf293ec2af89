"""The routes that `serve --gallery` adds."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Query, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from hybrid_tf.gallery.enrolling import NamedFace
from hybrid_tf.gallery.gallery import Gallery
from hybrid_tf.gallery.names import Who
from hybrid_tf.presets.names import advice_on_gallery
from hybrid_tf.server.rest import MAX_ROWS
from hybrid_tf.server.uploads import as_photo, face_in, name_of, queued_router
from hybrid_tf.server.verifying_routes import Comparison, Far, Threshold
from hybrid_tf.server.work_queue import WorkQueue
from hybrid_tf.verdict import Enrollment, Identification

Name = Annotated[str, Form()]
Id = Annotated[str | None, Form(description="The caller's own, exact id for the person.")]


class Person(BaseModel):
    person: str
    photos: int
    id: str | None


class People(BaseModel):
    people: list[Person]
    model: str
    pictures: bool = Field(description="Whether the gallery keeps a picture of each new photo.")
    advice: str | None = Field(description="Where another model would name more members, how to move.")


class Photo(BaseModel):
    id: int
    source: str
    enrolled: str | None
    quality: float
    picture: str | None = Field(description="The aligned face, as a data URI.")


class Photos(BaseModel):
    photos: list[Photo]


class Enrolled(BaseModel):
    photos: list[Enrollment]
    model: str


class Identified(BaseModel):
    faces: list[Identification]
    model: str
    warning: str | None = Field(description="Where the threshold is not a measured one, why.")


def gallery_routes(gallery: Gallery, model: str, pair_threshold: float, queue: WorkQueue) -> APIRouter:
    routes = queued_router(queue, "gallery")

    @routes.get("/people")
    async def people(name: str | None = None, id: str | None = None) -> People:
        """Lists who is enrolled: everyone, those who have this name, or the one who has this id."""
        members = gallery.file.members() if name is id is None else gallery.file.called(Who(name or "", id))
        listed = [Person(person=each.name, photos=each.photos, id=each.id) for each in members]
        pictures, advice = gallery.file.keeps_pictures, advice_on_gallery(model)
        return People(people=listed, model=model, pictures=pictures, advice=advice)

    @routes.post("/people", response_model=Enrolled)
    async def enroll(
        name: Name,
        photos: list[UploadFile],
        id: Id = None,
        force: Annotated[bool, Form(description="Whether to take a face that does not match.")] = False,
        face: Annotated[
            int | None, Form(ge=0, description="Which face to take, numbered as by /detect.")
        ] = None,
    ) -> Any:
        """Adds one face from each photo to a person. If no photo can be used, the status is 400."""
        if len(photos) > MAX_ROWS:
            raise HTTPException(413, f"photos: more than {MAX_ROWS}; split the request")
        given = [
            as_photo(x) if face is None else NamedFace(face_in(x, face, "face"), name_of(x)) for x in photos
        ]
        enrolled = Enrolled(photos=gallery.enroll(name, given, force, id), model=model)
        if all(each.reason for each in enrolled.photos):
            first = enrolled.photos[0]
            error = f"no photo can be used; {first.photo or 'the first'}: {first.reason}"
            return JSONResponse({"error": error, **enrolled.model_dump()}, 400)
        return enrolled

    @routes.patch("/people", status_code=204)
    async def rename(
        new_name: Name,
        name: Name = "",
        id: Id = None,
        merge: Annotated[bool, Form(description="Without it, a name that is taken gives 409.")] = False,
        into: Annotated[str | None, Form(description="With merge, the id of the other person.")] = None,
    ) -> None:
        """Gives a person another name, or merges two."""
        gallery.rename(name, new_name, merge, id=id, into=into)

    @routes.delete("/people", status_code=204)
    async def forget(name: str = "", id: str | None = None) -> None:
        """Erases a person from the gallery's file."""
        gallery.forget(name, ids=[] if id is None else [id])

    @routes.get("/photos")
    async def photos_of(name: str = "", id: str | None = None) -> Photos:
        """Lists a person's photos."""
        return Photos(photos=[Photo(**each.as_json()) for each in gallery.photos(name, id=id)])

    @routes.delete("/photos", status_code=204)
    async def forget_photos(
        photo: Annotated[list[int], Query(description="A photo's id. Repeatable.")],
    ) -> None:
        """Erases photos. Someone whose last photo goes is forgotten too."""
        gallery.forget_photos(*photo)

    @routes.post("/people/verify")
    async def verify_person(
        photo: UploadFile, name: Name = "", id: Id = None, far: Far = None, threshold: Threshold = None
    ) -> Comparison:
        """Says whether a photo's most prominent face is this person's, at the rate of one comparison."""
        threshold = pair_threshold if far is None and threshold is None else threshold
        return Comparison(
            **asdict(gallery.verify(name, as_photo(photo), far=far, threshold=threshold, id=id))
        )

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
