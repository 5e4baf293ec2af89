"""What a comparison of two photos is asked, and what it answers."""

from dataclasses import InitVar, dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np

# Which of a photo's several faces to compare.
FaceChoice = Literal["prominent", "one", "best"]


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
        count: How many faces the photo shows.
        landmarks: The (x, y) of the left eye, the right eye, the nose, and the mouth's two corners.
        quality: How clearly it shows, from 0 to 1. A face of quality 0 is not compared.
        flaw: Why its quality is 0, such as "too blurred"; otherwise None.
        confidence: The detector's, that this is a face, from 0 to 1.
    """

    box: tuple[int, int, int, int]
    count: int
    landmarks: tuple[tuple[float, float], ...] = ()
    quality: float = 1.0
    flaw: str | None = None
    confidence: float = 1.0
    # Not a field, so that comparing, printing and `dataclasses.asdict` leave the pixels out.
    pixels: InitVar[Aligned | None] = None

    def __post_init__(self, pixels: Aligned | None) -> None:
        vars(self)["_aligned"] = pixels

    @property
    def aligned(self) -> Aligned | None:
        """The `image` and `landmarks` that a Hybrid takes. The faces of a Result have none."""
        return vars(self).get("_aligned")


@dataclass(frozen=True)
class Result:
    """The verdict on two faces. It is true only when they show the same person.

    >>> result = verifier.verify("collins.png", "hopper.jpg")
    >>> result.probability > result.threshold, result.same, bool(result)
    (False, False, False)

    Attributes:
        probability: That the two faces show one person, if half of all pairs do.
        same: Whether `probability` is above `threshold`.
        faces: The two that were compared.
        model: The name of the model: a preset's, or else its folder's and the start of its fingerprint.
    """

    probability: float
    same: bool
    threshold: float
    faces: tuple[Face, Face]
    model: str = ""

    def __bool__(self) -> bool:
        return self.same


def verdict_cells(result: Result | None) -> tuple[str, str]:
    """`probability` and `same`, as a CSV has them."""
    return ("", "") if result is None else (f"{result.probability:.6f}", str(result.same).lower())
