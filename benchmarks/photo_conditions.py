"""Conditions that two photos may share, put on LFW's photos before any face is looked for.

None of this code takes part in training. LFW centres each face in 250×250 pixels, with the eyes near y = 113.
"""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

Change = Callable[[Image.Image, np.random.Generator], Image.Image]


def _pick(rng: np.random.Generator, *colours: str) -> str:
    return colours[rng.integers(len(colours))]


def _mask(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    draw, top = ImageDraw.Draw(photo), 128 + int(rng.integers(-3, 6))
    draw.chord((82, top - 62, 168, top + 66), 0, 180, _pick(rng, "#9cc4e0", "#f0f0ec", "#202024"))
    for pleat in range(top + 14, top + 45, 12):
        draw.line((96, pleat, 154, pleat), "#708090")
    return photo


def _sunglasses(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    draw, top, tint = (
        ImageDraw.Draw(photo, "RGBA"),
        101 + int(rng.integers(-2, 3)),
        _pick(rng, "#101010", "#402818e0"),
    )
    for left in (86, 128):
        draw.rounded_rectangle((left, top, left + 36, top + 26), 9, tint)
    draw.line((80, top + 6, 170, top + 6), "#101010", 3)
    return photo


def _cap(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    draw, brim = ImageDraw.Draw(photo), 90 + int(rng.integers(-3, 4))
    draw.chord((68, brim - 66, 182, brim + 62), 180, 360, _pick(rng, "#18244c", "#a01820", "#e8e8e8"))
    draw.ellipse((62, brim - 12, 188, brim + 12), "#202028")
    draw.text((125, brim - 32), "H", "#e0c040", ImageFont.load_default(30), "mm")
    return photo


def _watermark(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    draw, font = ImageDraw.Draw(photo, "RGBA"), ImageFont.load_default(30)
    for row in (75, 135, 195):
        draw.text((125, row), "SAMPLE COPY", "#ffffff90", font, "mm", stroke_width=1)
    return photo


def _fence(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    draw = ImageDraw.Draw(photo)
    for start in range(-250 + rng.integers(6), 250, 36):
        draw.line((start, 0, start + 250, 250), "#909090", 2)
        draw.line((start + 250, 0, start, 250), "#909090", 2)
    return photo


def _tight(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    x, y = rng.integers(-2, 3, 2) + np.array([125, 132])
    return photo.resize((150, 150), box=(x - 50, y - 50, x + 50, y + 50))


def _compressed(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    photo.save(file := io.BytesIO(), "JPEG", quality=5)
    return Image.open(file).convert("RGB")


def _bulging(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As a wide lens shows a face that is close to it."""
    offsets = np.mgrid[:250, :250] - 125
    rows, columns = np.round(125 + offsets * (0.7 + 0.3 * np.hypot(*offsets) / 125)).astype(int).clip(0, 249)
    return pixels[rows, columns]


def _face_paint(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    draw, left = ImageDraw.Draw(photo, "RGBA"), 89 + int(rng.integers(-2, 3))
    for stripe, colour in enumerate(("#1030c080", "#ffffff80", "#d0101080")):
        draw.rectangle((left + 24 * stripe, 85, left + 24 * stripe + 23, 170), colour)
    return photo


def _on_pixels(change: Callable[[np.ndarray, np.random.Generator], np.ndarray]) -> Change:
    return lambda photo, rng: Image.fromarray(
        np.clip(change(np.asarray(photo, np.float32), rng), 0, 255).astype(np.uint8)
    )


_SHADOW = np.interp(np.arange(250), (118, 132), (0.25, 1.15))[:, None]
_SCAN_LINES = np.where(np.arange(250) % 6 < 2, 0.55, 1)[:, None, None]

# Training paints conditions of these kinds, though by other code and in other shapes.
TRAINED: dict[str, Change] = {
    "masks": _mask,
    "drawn sunglasses": _sunglasses,
    "blur of radius 4": lambda photo, rng: photo.filter(ImageFilter.GaussianBlur(4)),
    "a fifth of the resolution": lambda photo, rng: photo.reduce(5).resize(photo.size),
    "dark": lambda photo, rng: ImageEnhance.Brightness(photo).enhance(0.15),
    "overexposed": lambda photo, rng: ImageEnhance.Brightness(photo).enhance(2.2),
    "half in shadow": _on_pixels(lambda pixels, rng: pixels * _SHADOW),
    "scan lines": _on_pixels(lambda pixels, rng: pixels * _SCAN_LINES),
    "grey": lambda photo, rng: ImageOps.grayscale(photo),
    "tight crops": _tight,
    "tight grey crops": lambda photo, rng: ImageOps.grayscale(_tight(photo, rng)),
}
# Training has none of these. Its random occluders are the nearest thing to the first three.
HELD_OUT: dict[str, Change] = {
    "caps": _cap,
    "a watermark": _watermark,
    "a wire fence": _fence,
    "JPEG quality 5": _compressed,
    "sensor noise": _on_pixels(lambda pixels, rng: pixels + rng.normal(0, 25, pixels.shape)),
    "diagonal shake": _on_pixels(
        lambda pixels, rng: np.mean([np.roll(pixels, (step, step), (0, 1)) for step in range(-4, 5)], axis=0)
    ),
    "four levels per colour": lambda photo, rng: ImageOps.posterize(photo, 2),
    "oversharpened": lambda photo, rng: photo.filter(ImageFilter.UnsharpMask(4, 400)),
    "squeezed by a fifth": lambda photo, rng: photo.resize((200, 250)),
    "smoothed skin": lambda photo, rng: photo.filter(ImageFilter.MedianFilter(7)),
    "dithered to black and white": lambda photo, rng: photo.convert("1").convert("RGB"),
    "a wide lens": _on_pixels(_bulging),
    "face paint": _face_paint,
}
