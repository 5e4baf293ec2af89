"""What can be wrong with a face, and how each measure of that is graded."""

from typing import Any

from hybrid_tf.verdict import POOR_QUALITY

TOO_SMALL, TURNED = "too small", "turned too far"
# Each flaw's measure: where a face is refused, and where it is as good as any.
LIMITS = {
    TOO_SMALL: (40.0, 48.0),  # The longer side of its box, in the photo's pixels.
    "too dark or too faint": (2.5, 20.0),  # The standard deviation, in grey levels.
    "covered or washed out": (0.6, 0.95),  # The share of cells that are not blank.
    "too blurred": (0.325, 0.6),  # Fine detail over coarse; the first is a Gaussian blur of about 6 pixels.
    TURNED: (0.75, 0.25),  # How far the nose is off the face's midline, in distances between the eyes.
}
FLAWS = tuple(LIMITS)
# For a face whose photo is not at hand. Its size then counts for nothing.
UNKNOWN_BOX = (0.0, 0.0, 1e6, 1e6)
NO_FACE = "no face found"
# Why what a client aligned is no face, if it is none.
ALIGNED_FAULTS = ("blank face", "impossible landmarks", NO_FACE, "")


def graded(quality: float, worst_flaw: str) -> dict[str, Any]:
    """The `quality`, `flaw` and `weakness` of a Face."""
    weakness = worst_flaw if quality < POOR_QUALITY else None
    return {"quality": quality, "flaw": None if quality else weakness, "weakness": weakness}


def advice_on(flaw: str | None) -> str:
    if flaw == TOO_SMALL:
        return f"give a closer or a larger photo, with a face {LIMITS[flaw][1]:.0f} pixels high or more"
    if flaw == TURNED:
        return "give a photo with the head turned to the camera"
    return "give a clearer photo"
