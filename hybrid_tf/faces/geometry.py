"""Where things lie on an aligned face.

Points are (x, y) in continuous pixels: pixel i spans i to i + 1, so the canvas mirrors about x = 80.
Left and right are the viewer's.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

CANVAS_HEIGHT, CANVAS_WIDTH = 176, 160
CANVAS_SHAPE = CANVAS_HEIGHT, CANVAS_WIDTH, 3
LANDMARKS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
MIRRORED_LANDMARKS = (1, 0, 2, 4, 3)
# Where alignment puts the two eyes and the midpoint of the mouth.
ANCHORS = ((58.0, 72.0), (102.0, 72.0), (80.0, 121.0))
# The shares of red, green and blue in grey.
LUMA = (0.299, 0.587, 0.114)
# A detector's box is about this many times the distance from the eyes to the mouth.
_BOX_SIDE = 2.5


def box_around(coordinates: Sequence[float]) -> tuple[float, float, float, float]:
    """The box of the face whose five landmarks are given as x, y, x, y and so on."""
    xs, ys = coordinates[::2], coordinates[1::2]
    eyes, mouth = (((xs[at] + xs[at + 1]) / 2, (ys[at] + ys[at + 1]) / 2) for at in (0, 3))
    x, y, half = sum(xs) / len(xs), sum(ys) / len(ys), _BOX_SIDE * math.dist(eyes, mouth) / 2
    return x - half, y - half, x + half, y + half


@dataclass(frozen=True)
class Region:
    """A window on the canvas, and the size to which it is shrunk for its ConvNet.

    Attributes:
        centre: A fixed point (a global region) or the name of a landmark (a local region).
        height: The window's height on the canvas. Its width follows from `shape`.
        shape: The crop's [H, W, C]; C is 3 for colour and 1 for grey.
        mirror: The region that shows this one's content once the face is flipped.
    """

    name: str
    centre: tuple[float, float] | str
    height: float
    shape: tuple[int, int, int]
    mirror: str

    @property
    def place(self) -> str:
        return self.name.rsplit("_", 2)[0]

    @property
    def in_grey(self) -> "Region":
        return REGIONS[f"{self.name.rsplit('_', 1)[0]}_grey"]


_SCALES = {"small": 0.78, "medium": 1.0, "large": 1.28}
_CHANNELS = {"colour": 3, "grey": 1}
# place: centre, height at the medium scale, crop size, mirrored place
_PLACES: dict[str, tuple[tuple[float, float] | str, int, tuple[int, int], str]] = {
    "face": ((80.0, 90.0), 105, (39, 31), "face"),
    "brow": ((80.0, 52.0), 66, (31, 39), "brow"),
    "eyes": ((80.0, 70.0), 66, (31, 39), "eyes"),
    "cheeks": ((80.0, 90.0), 66, (31, 39), "cheeks"),
    "jaw": ((80.0, 112.0), 66, (31, 39), "jaw"),
    "left_eye": ("left_eye", 50, (31, 31), "right_eye"),
    "right_eye": ("right_eye", 50, (31, 31), "left_eye"),
    "nose": ("nose", 56, (31, 31), "nose"),
    "left_mouth": ("left_mouth", 50, (31, 31), "right_mouth"),
    "right_mouth": ("right_mouth", 50, (31, 31), "left_mouth"),
}

REGIONS = {
    f"{place}_{scale}_{colour}": Region(
        name=f"{place}_{scale}_{colour}",
        centre=centre,
        height=round(height * factor, 2),
        shape=(*size, channels),
        mirror=f"{mirror}_{scale}_{colour}",
    )
    for place, (centre, height, size, mirror) in _PLACES.items()
    for scale, factor in _SCALES.items()
    for colour, channels in _CHANNELS.items()
}
