"""What a comparison of two photos is asked, and what it answers."""

from dataclasses import dataclass
from typing import Literal

# Which of a photo's several faces to compare.
FaceChoice = Literal["prominent", "one", "best"]


@dataclass(frozen=True)
class Face:
    """The compared face's (left, top, right, bottom) in the upright photo, and how many faces that shows."""

    box: tuple[int, int, int, int]
    count: int


@dataclass(frozen=True)
class Result:
    """`same` is whether the `probability` that two photos show one person is above `threshold`.

    A result is true when it is `same`, so `if verifier.verify(a, b):` admits only a match.
    """

    probability: float
    same: bool
    threshold: float
    faces: tuple[Face, Face]

    def __bool__(self) -> bool:
        return self.same


def verdict_cells(result: Result | None) -> tuple[str, str]:
    """`probability` and `same`, as a CSV has them."""
    return ("", "") if result is None else (f"{result.probability:.6f}", str(result.same).lower())
