"""What verifying, enrolling and identifying are asked, and what they answer."""

import base64
from dataclasses import InitVar, dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np

# Which of a photo's several faces to compare.
FaceChoice = Literal["prominent", "one", "best"]
# Above this probability, one person is likelier than two. The paper decides here, and LFW is scored here.
EVEN_ODDS = 0.5
Verdict = Literal["same", "unsure", "different"]
# Below this quality, a face loses so many true matches that a low probability proves little.
POOR_QUALITY = 0.8


class Aligned(NamedTuple):
    """A face as the model sees it."""

    image: "np.ndarray"  # uint8 [176, 160, 3]
    landmarks: "np.ndarray"  # float32 [5, 2], on that image


@dataclass(frozen=True)
class Face:
    """One face in a photo. Positions are in the photo's pixels, after any EXIF orientation is applied.

    >>> [face] = verifier.detect("hopper.jpg")
    >>> left, top, right, bottom = face.box
    >>> all(left < x < right and top < y < bottom for x, y in face.landmarks)
    True

    Attributes:
        box: Its left, top, right and bottom.
        count: How many faces the photo shows. The search for the most prominent one may miss small others.
        landmarks: The (x, y) of the left eye, the right eye, the nose, and the mouth's two corners.
        quality: How clearly it shows, from 0 to 1. A face of quality 0 is not compared.
        flaw: Why its quality is 0, such as "too blurred"; otherwise None.
        confidence: The detector's, that this is a face, from 0 to 1.
        weakness: Why its quality is below 0.8, in the words of `flaw`; otherwise None.
    """

    box: tuple[int, int, int, int]
    count: int
    landmarks: tuple[tuple[float, float], ...] = ()
    quality: float = 1.0
    flaw: str | None = None
    confidence: float = 1.0
    weakness: str | None = None
    # Not a field, so that comparing, printing and `dataclasses.asdict` leave the pixels out.
    pixels: InitVar[Aligned | None] = None

    def __post_init__(self, pixels: Aligned | None) -> None:
        vars(self)["pixels"] = pixels  # Where `dataclasses.replace` looks.

    @property
    def aligned(self) -> Aligned | None:
        """The `image` and `landmarks` that a Hybrid takes. The faces of a Result have none."""
        return vars(self).get("pixels")


@dataclass(frozen=True)
class Result:
    """The verdict on two faces. It is true only when they show the same person.

    >>> result = verifier.verify("collins.png", "hopper.jpg")
    >>> result.verdict, result.same, bool(result)
    ('different', False, False)

    Attributes:
        probability: That the two faces show one person, if half of all pairs do.
        verdict: "same" where `probability` is above `threshold`. Otherwise it is "unsure" where that is
            above 0.5 or a face is poor, and else "different".
        same: Whether the verdict is "same".
        reason: Why the verdict is "unsure", and what would help; otherwise None.
        faces: The two that were compared.
        model: The name of the model: a preset's, or else its folder's and the start of its fingerprint.
    """

    probability: float
    verdict: Verdict
    same: bool = field(init=False)
    threshold: float
    faces: tuple[Face, Face]
    model: str = ""
    # It may name a photo, and the same photo under another name has the same result.
    reason: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        vars(self)["same"] = self.verdict == "same"

    def __bool__(self) -> bool:
        return self.same


@dataclass(frozen=True)
class Enrollment:
    """What became of one photo that was given to a gallery.

    >>> [outcome] = Gallery.open("club.db", verifier).enroll("Ann", "wall.png")
    >>> outcome.status, outcome.reason
    ('rejected', 'no face found; give a photo that shows a face clearly')

    Attributes:
        photo: Its path, where it has one.
        reason: Why it was rejected.
        box: The face that was enrolled.
        resembles: Somebody else whom that face matches better than it does the person.
        id: The person's, where they have one.
        photo_id: The gallery's own id for the photo that was enrolled.
        weakness: As a Face has it. A poor photo helps little.
        can_force: Whether it was rejected only because of whom it shows, so that `force` would enroll it.
    """

    person: str
    photo: str
    status: Literal["enrolled", "already enrolled", "rejected"]
    reason: str | None = None
    box: tuple[int, int, int, int] | None = None
    resembles: str | None = None
    id: str | None = None
    photo_id: int | None = None
    weakness: str | None = None
    can_force: bool = False


class Person(NamedTuple):
    """Someone in a gallery, with the caller's `id` for them, if any, and their number of `photos`."""

    name: str
    id: str | None
    photos: int


@dataclass(frozen=True)
class EnrolledPhoto:
    """
    Attributes:
        id: The gallery's own, which it never gives to another photo.
        source: The photo's path or name as it was given. It is empty where it had none.
        enrolled: When, in UTC. None for a photo that an earlier release enrolled.
        picture: The aligned face as a JPEG file's bytes, or None where the gallery keeps none.
    """

    id: int
    source: str
    enrolled: datetime | None
    quality: float
    picture: bytes | None = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        """With the date in ISO 8601, and the picture as a data URI."""
        picture = self.picture and f"data:image/jpeg;base64,{base64.b64encode(self.picture).decode()}"
        return vars(self) | {"enrolled": self.enrolled and self.enrolled.isoformat(), "picture": picture}


class LeftBehind(NamedTuple):
    """Someone of whom `missing` photos had no picture to move by. With none `moved`, they are left out."""

    name: str
    id: str | None
    missing: int
    moved: int


@dataclass(frozen=True)
class Identification:
    """Who one face is. It is true only when the face has a name.

    >>> [face] = Gallery.open("club.db", verifier).identify("hopper.jpg")
    >>> face.person, bool(face)
    (None, False)

    Attributes:
        person: The name, or None for an unknown face.
        probability: That the face is that person or, for an unknown face, the nearest one.
        flaw: Why the face is too poor to compare, or None.
        threshold: The probability above which a face got a name.
        weakness: As a Face has it. A poor face is often unknown.
        id: The person's, where they have one.
    """

    person: str | None
    probability: float
    box: tuple[int, int, int, int]
    flaw: str | None
    threshold: float
    model: str
    weakness: str | None = None
    id: str | None = None

    def __bool__(self) -> bool:
        return self.person is not None


def csv_cells(result: Result) -> dict[str, str]:
    return {
        "probability": f"{result.probability:.6f}",
        "same": str(result.same).lower(),
        "verdict": result.verdict,
        "reason": result.reason or "",
    }
