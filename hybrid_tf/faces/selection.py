"""The faces of a photo, and the selection of those that are to be compared."""

import functools
from collections.abc import Sequence

from hybrid_tf.errors import NoFaceError, PhotoError, PoorFaceError
from hybrid_tf.faces.detector import quick_search
from hybrid_tf.faces.flaws import NO_FACE, advice_on
from hybrid_tf.faces.full_search import full_search
from hybrid_tf.faces.photos import Photo, read_photo
from hybrid_tf.faces.quality import assess
from hybrid_tf.faces.resampling import as_planes
from hybrid_tf.faces.settings import CROWD
from hybrid_tf.verdict import Aligned, Face, FaceChoice


def faces_in(photo: Photo, only_first: bool = False) -> list[Face]:
    """Every face, aligned, with the most prominent first. For that one alone, a quick search will do."""
    planes = as_planes(read_photo(photo))
    quick = functools.cache(lambda: quick_search(planes))
    found = quick() if only_first and 0 < len(quick()) < CROWD else full_search(planes, quick)
    return [
        Face(
            box=tuple(map(round, face.box.tolist())),
            count=len(found),
            landmarks=tuple((round(x, 1), round(y, 1)) for x, y in face.photo_landmarks.tolist()),
            confidence=face.confidence,
            pixels=Aligned(face.image, face.landmarks),
            **assess(face.image, face.landmarks, face.box),
        )
        for face in (found[:1] if only_first else found)
    ]


def no_face() -> NoFaceError:
    return NoFaceError(NO_FACE, "give a photo that shows a face clearly", "no_face")


def clear_faces(faces: Sequence[Face]) -> list[Face]:
    """Those of a photo's faces that show enough to be compared. It raises where there is none."""
    if not faces:
        raise no_face()
    if clear := [face for face in faces if not face.flaw]:
        return clear
    raise PoorFaceError(f"the face is {faces[0].flaw}", advice_on(faces[0].flaw), "poor_face")


def usable_faces(photo: Photo, choice: FaceChoice) -> list[Face]:
    """The most prominent face, the only "one", or all that are clear, for the "best" match."""
    faces = faces_in(photo, only_first=choice == "prominent")
    if choice == "one" and len(faces) > 1:
        raise PhotoError(f"shows {len(faces):,} faces", "crop it to one", "too_many_faces")
    return clear_faces(faces)
