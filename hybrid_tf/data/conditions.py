"""Poor conditions, painted on aligned faces for training: occluders, blur, bad exposure and others.

Each kind takes two generators. `shared` draws what all faces under one condition have in common, and `own`
draws how one face's differs from the others'.
"""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

from hybrid_tf.faces.geometry import ANCHORS, CANVAS_HEIGHT, CANVAS_WIDTH

Rng = np.random.Generator
_SIZE = CANVAS_WIDTH, CANVAS_HEIGHT
_FACE_CENTRE = np.array([CANVAS_WIDTH / 2, 92.0])
_FILTERS = (Image.Resampling.NEAREST, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC)
_TWO_KINDS_SHARE = 0.3


def _log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _near(value: float, own: Rng) -> float:
    return value * _log_uniform(own, 0.87, 1.15)


def _colour(rng: Rng) -> np.ndarray:
    """Most things that cover faces are dull, and many are nearly black or white."""
    return 255 * np.clip(rng.uniform(-0.1, 1.05) + rng.normal(0, rng.choice([0.03, 0.25]), 3), 0, 1)


def _texture(shared: Rng, own: Rng) -> Image.Image:
    """Flat, blotched, grained or striped. Two faces have the same colours, or else only the same pattern."""
    grid = (
        shared.choice([1, 3, 8, 24, 64], 2) if shared.random() < 0.4 else [shared.choice([1, 3, 8, 40])] * 2
    )
    contrast, resampling = _log_uniform(shared, 4, 70), _FILTERS[shared.integers(3)]
    patterns, colours = (np.random.default_rng(shared.integers(2**63)) for _ in range(2))
    patterns, colours = (each if shared.random() < 0.6 else own for each in (patterns, colours))
    grain = patterns.normal(size=(*grid, 1)) + patterns.normal(0, 0.2, (*grid, 3))
    cells = _colour(colours) + contrast * grain
    return Image.fromarray(np.clip(cells, 0, 255).astype(np.uint8)).resize(_SIZE, resampling)


def _outline(shared: Rng, own: Rng) -> Image.Image:
    """A mask of one polygon of any size and place, often with its mirror image."""
    corners = shared.choice([3, 4, 4, 6, 8, 16])
    angles = 2 * np.pi * (np.arange(corners) + shared.choice([0.5, shared.random()])) / corners
    half = np.array([_log_uniform(shared, 14, 85), _log_uniform(shared, 10, 50)])
    centre, place = shared.uniform((35, 20), (125, 160)), shared.random()
    if place < 0.35:
        centre[0] = _FACE_CENTRE[0]
    elif place < 0.6:  # Small, and on an eye or the mouth, where it does most harm.
        centre, half = shared.normal(ANCHORS[shared.integers(3)], 4), shared.uniform((14, 10), (28, 20))
    radii = half * (1 + shared.normal(0, shared.uniform(0, 0.2), (corners, 1)))
    looseness = shared.exponential(1.0)
    points = centre + radii * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    points += own.normal(0, looseness, 2) + own.normal(0, looseness / 2, points.shape)
    mask, opacity = Image.new("L", _SIZE), min(255, int(shared.uniform(170, 400)))
    line = int(shared.integers(2, 7)) if shared.random() < 0.12 else 0
    ImageDraw.Draw(mask).polygon(points.ravel().tolist(), 0 if line else opacity, opacity, line or 1)
    return ImageChops.lighter(mask, ImageOps.mirror(mask)) if shared.random() < 0.5 else mask


def _occlude(face: Image.Image, shared: Rng, own: Rng) -> Image.Image:
    for _ in range(shared.choice([1, 1, 2, 3])):
        face = Image.composite(_texture(shared, own), face, _outline(shared, own))
    return face


def _cover_mouth(face: Image.Image, shared: Rng, own: Rng) -> Image.Image:
    """A mask or a scarf, from somewhere on the nose down."""
    top, half, sag = shared.uniform((82, 42, 0), (108, 70, 16)) + own.normal(0, 2, 3)
    side = np.array([(0, top), (half, top + sag), (half * shared.uniform(0.7, 1), 150), (0, 176)])
    points = np.vstack([side, side[::-1] * (-1, 1)])
    points[:, 0] += _FACE_CENTRE[0] + own.normal(0, 3)
    mask = Image.new("L", _SIZE)
    ImageDraw.Draw(mask).polygon(points.ravel().tolist(), 255)
    return Image.composite(_texture(shared, own), face, mask)


def _light_unevenly(face: Image.Image, shared: Rng, own: Rng) -> Image.Image:
    """Shadows, reflections or screens: one pattern that dims the whole face, or shines on it."""
    cells = [round(_log_uniform(shared, 1, 70)) for _ in range(2)]
    if shared.random() < 0.4:
        cells[shared.integers(2)] = 1
    strength, shines = _near(shared.uniform(0.3, 0.8), own), shared.random() < 0.4
    pattern = shared.random(cells) ** shared.uniform(0.5, 4)
    mask = Image.fromarray((255 * strength * pattern / pattern.max()).astype(np.uint8))
    light = Image.new("RGB", _SIZE, "white" if shines else "black")
    return Image.composite(light, face, mask.resize(_SIZE, _FILTERS[shared.integers(3)]))


def _blur(face: Image.Image, shared: Rng, own: Rng) -> Image.Image:
    radii = shared.uniform(1, 5.5) * np.array([1, 1 if shared.random() < 0.7 else shared.uniform(0.2, 1)])
    across, down = shared.permutation(radii) * _near(1, own)
    return face.filter(ImageFilter.GaussianBlur((float(across), float(down))))


def _lower_resolution(face: Image.Image, shared: Rng, own: Rng) -> Image.Image:
    factor, filters = _near(shared.uniform(2, 7), own), shared.integers(3, size=2)
    small = face.resize((round(_SIZE[0] / factor), round(_SIZE[1] / factor)), _FILTERS[filters[0]])
    return small.resize(_SIZE, _FILTERS[filters[1]])


def _expose(face: Image.Image, shared: Rng, own: Rng) -> Image.Image:
    """Too dark, too bright or hazy, under light of any colour."""
    gain = _log_uniform(shared, 0.08, 0.7) if shared.random() < 0.55 else shared.uniform(1.2, 2.7)
    gains = _near(gain, own) * np.exp(shared.normal(0, shared.choice([0, 0.2]), (3, 1)))
    haze = shared.uniform(0, max(0, 1 - gain)) * (shared.random() < 0.25)
    gamma = np.exp(shared.normal(0, 0.2))
    curves = np.clip(gains * np.linspace(0, 1, 256) ** gamma + haze, 0, 1)
    return face.point(np.round(255 * curves).astype(int).ravel().tolist())


def _make_grey(face: Image.Image, shared: Rng, own: Rng) -> Image.Image:
    return face.convert("L").convert("RGB")


def _cut_off(face: Image.Image, shared: Rng, own: Rng) -> Image.Image:
    """A tight crop: mirrored outwards as alignment does it, smeared outwards, or framed in one colour."""
    reach = shared.uniform(40, 68) + shared.normal(0, 5, 4) + own.normal(0, 2, 4)
    reach[shared.random(4) < 0.12] = CANVAS_HEIGHT
    box = np.clip(np.tile(_FACE_CENTRE, 2) + reach * [-1, -1, 1, 1], 0, np.tile(_SIZE, 2))
    left, top, right, bottom = box.astype(int)
    margins = (top, CANVAS_HEIGHT - bottom), (left, CANVAS_WIDTH - right), (0, 0)
    kept = np.asarray(face)[top:bottom, left:right]
    if shared.random() < 0.6:
        return Image.fromarray(np.pad(kept, margins, "symmetric" if shared.random() < 0.85 else "edge"))
    return Image.fromarray(np.pad(kept, margins, constant_values=shared.choice([0, 0, 128, 255])))


# In the order in which light meets them, each with how often it is drawn.
Kinds = dict[Callable[[Image.Image, Rng, Rng], Image.Image], float]
KINDS: Kinds = {
    _occlude: 0.44,
    _light_unevenly: 0.12,
    _blur: 0.12,
    _expose: 0.1,
    _make_grey: 0.07,
    _lower_resolution: 0.05,
    _cut_off: 0.1,
}
# A student learns to see through them, so it gets more of those that cost its teacher the most matches.
KINDS_FOR_A_STUDENT: Kinds = {
    _cover_mouth: 0.15,
    _occlude: 0.22,
    _light_unevenly: 0.08,
    _blur: 0.16,
    _expose: 0.1,
    _make_grey: 0.1,
    _lower_resolution: 0.12,
    _cut_off: 0.07,
}


def under_condition(face: Image.Image, shared: Rng, own: Rng, kinds: Kinds = KINDS) -> Image.Image:
    """Applies one kind of condition, or two. Equal `shared` generators give the same condition."""
    count = 1 + (shared.random() < _TWO_KINDS_SHARE)
    for kind in sorted(shared.choice(len(kinds), count, replace=False, p=list(kinds.values()))):
        face = list(kinds)[kind](face, shared, own)
    return face
