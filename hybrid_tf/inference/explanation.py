"""What moved a verdict, found by changing one part of a face at a time and scoring the pair again.

Where the faces are alike, the part is blurred away. Where they are not, it is copied from the other face. So
it works for any model, and it shows only what speaks for the side to which the pair leans.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from hybrid_tf.errors import HybridTFError
from hybrid_tf.inference.engine import Engine
from hybrid_tf.presets.calibration import log_odds
from hybrid_tf.verdict import EVEN_ODDS, Aligned, Face, Result

Box = tuple[int, int, int, int]
# On the aligned face.
_PARTS: dict[str, tuple[Box, ...]] = {
    "forehead": ((36, 22, 124, 54),),
    "eyes": ((34, 54, 126, 84),),
    "nose": ((64, 84, 96, 110),),
    "cheeks": ((30, 84, 64, 110), (96, 84, 130, 110)),
    "mouth": ((42, 110, 118, 134),),
    "chin": ((48, 134, 112, 160),),
}
_BLUR, _FEATHER = 9, 2


@dataclass(frozen=True)
class Part:
    """
    Attributes:
        probability: The pair's, once this part is changed.
        share: Of how far all the changes move the log-odds away from the verdict. From 0 to 1.
    """

    name: str
    boxes: tuple[Box, ...]
    probability: float
    share: float


@dataclass(frozen=True)
class Explanation:
    """`parts` has the most telling first. `strangers` says how often strangers score so high.

    `summary` is empty unless the verdict hangs on one part.
    """

    faces: tuple[Aligned, ...]
    parts: list[Part]
    summary: str
    strangers: str


def leans_to_same(result: Result) -> bool:
    """An "unsure" pair may lean either way."""
    return result.probability > EVEN_ODDS if result.verdict == "unsure" else result.same


def explain(engine: Engine, result: Result, faces: Sequence[Face]) -> Explanation:
    """`faces` are the two that were compared, with their pixels."""
    pixels = tuple(face.aligned for face in faces if face.aligned)
    if len(pixels) < 2:
        raise HybridTFError("explain: this model's templates hold no picture; give the photos")
    is_alike = leans_to_same(result)
    changed = [
        replace(faces[side], pixels=_changed(pixels[side], None if is_alike else pixels[1 - side], boxes))
        for boxes in _PARTS.values()
        for side in (0, 1)
    ]
    a, b, *templates = engine.encode([*faces, *changed])
    scores = engine.probabilities([(each, (b, a)[number % 2]) for number, each in enumerate(templates)])
    after = log_odds(scores).reshape(-1, 2).mean(axis=1)
    moves = np.maximum((log_odds(result.probability) - after) * (1 if is_alike else -1), 0)
    parts = [
        Part(name, boxes, float(1 / (1 + np.exp(-value))), float(move / (moves.sum() or 1)))
        for (name, boxes), value, move in zip(_PARTS.items(), after, moves, strict=True)
    ]
    parts.sort(key=lambda part: -part.share)
    return Explanation(pixels, parts, _summary(result, parts), _strangers(engine, result.probability))


def _changed(face: Aligned, other: Aligned | None, boxes: Sequence[Box]) -> Aligned:
    image = Image.fromarray(face.image)
    mask = Image.new("L", image.size)
    for box in boxes:
        ImageDraw.Draw(mask).rectangle(box, 255)
    if other is None:
        patch = image.filter(ImageFilter.GaussianBlur(_BLUR))
    else:
        # In this face's light, or the seam would look like a mask.
        own, theirs = (each.image[np.asarray(mask) > 0].mean(axis=0) + 1 for each in (face, other))
        patch = Image.fromarray(np.clip(other.image * (own / theirs), 0, 255).astype(np.uint8))
    blended = Image.composite(patch, image, mask.filter(ImageFilter.GaussianBlur(_FEATHER)))
    return Aligned(np.asarray(blended), face.landmarks)


def _summary(result: Result, parts: Sequence[Part]) -> str:
    """The eyes have the largest share in most pairs, so naming the largest would say nothing of this one."""
    deciding = [
        x for x in parts if x.share and (x.probability > EVEN_ODDS) != (result.probability > EVEN_ODDS)
    ]
    if len(deciding) != 1 or result.verdict == "unsure" or any(face.weakness for face in result.faces):
        return ""
    change = "blurred, the probability falls" if result.same else "copied across, the probability rises"
    [part] = deciding
    return f"This verdict hangs on the {part.name}. With that part {change} to {part.probability:.2f}."


def _strangers(engine: Engine, probability: float) -> str:
    if not (calibration := engine.info.calibration):
        return "This model has no calibration, so it is not known how often strangers score this high."
    rate = calibration.rate_above(probability)
    if rate > 0.5:
        return "That is a usual score for two strangers."
    count = float(f"{1 / max(rate, calibration.lowest_rate):.2g}")
    among = "even among look-alikes" if engine.info.random_calibration else "but more among look-alikes"
    return f"At most about 1 in {count:,.0f} pairs of strangers score this high, {among}."
