"""From a decoded image or an array to the upright 8-bit RGB pixels that a viewer would show."""

import contextlib
import sys
from collections.abc import Callable

import numpy as np
from PIL import ExifTags, Image

from hybrid_tf.faces.hdr import is_hdr, tone_mapped

# The grey level that shows through transparent pixels.
BACKDROP = 128
# Cameras and scanners store samples of these depths in 16 bits, often without scaling them up.
BIT_DEPTHS = (8, 10, 12, 14, 16)

_STRIP_PIXELS = 200_000
# By orientation: the turn to upright, and whether the upright top is the stored bottom or right.
_TO_UPRIGHT = {
    2: (Image.Transpose.FLIP_LEFT_RIGHT, False),
    3: (Image.Transpose.ROTATE_180, True),
    4: (Image.Transpose.FLIP_TOP_BOTTOM, True),
    5: (Image.Transpose.TRANSPOSE, False),
    6: (Image.Transpose.ROTATE_270, False),
    7: (Image.Transpose.TRANSVERSE, True),
    8: (Image.Transpose.ROTATE_90, True),
}
_FIRST_ON_ITS_SIDE = 5
# Pillow keeps only the high byte of 16-bit colour. Told the opposite byte order, it keeps the low one.
_OPPOSITE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_LOW_BYTE_MODES = {
    f"{bands};16{order}": f"{bands};16{opposite}"
    for bands in ("RGB", "RGBA", "RGBX")
    for order, opposite in _OPPOSITE_ORDER.items()
} | {"LA;16B": "RGBA"}


def file_pixels(open_image: Callable[[], Image.Image]) -> np.ndarray:
    """Decodes the first frame. `open_image` opens the file afresh, and may be called twice."""
    image = open_image()
    raw_mode = _raw_mode(image)
    if raw_mode in ("L;2", "L;4") and image.info.get("transparency", 255) < 16:
        # Pillow 12 scales these pixels up to 8 bits, and not the transparent level that they must equal.
        image.info["transparency"] *= 255 // (2 ** int(raw_mode[-1]) - 1)
    if raw_mode not in _LOW_BYTE_MODES:
        return image_pixels(image)
    low_bytes = _load_as(open_image(), _LOW_BYTE_MODES[raw_mode])
    high, low = (np.asarray(_upright(each), np.uint16) for each in (image, low_bytes))
    if raw_mode == "LA;16B":
        low = low[..., [1, 1, 1, 3]]
    return array_pixels(_with_alpha(high << 8 | low, image))


def image_pixels(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):
        image = _upright(image)
        # Pillow's own conversion clips 16-bit grey at 255, which leaves a white picture.
        return array_pixels(_with_alpha(np.atleast_3d(np.asarray(image).clip(0)), image))
    return _visible_rgb(image, _orientation(image))


def array_pixels(samples: np.ndarray) -> np.ndarray:
    """Takes whole numbers [H, W, C] of grey or RGB, with or without alpha."""
    colours = 1 if samples.shape[2] < 3 else 3
    if samples.dtype != np.uint8:
        bits = int(samples[..., :colours].max()).bit_length()
        depth = next((depth for depth in BIT_DEPTHS if depth >= bits), bits)
        shifts = np.array([depth - 8] * colours + [8], samples.dtype)[: samples.shape[2]]
        samples = (samples >> shifts).astype(np.uint8)
    if samples.shape[2] == 3:
        return samples
    return _visible_rgb(Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples))


def _raw_mode(image: Image.Image) -> str | None:
    """How an image that is not yet decoded stores its samples."""
    if image.format not in ("PNG", "TIFF") or not (tiles := getattr(image, "tile", None)):
        return None
    return tiles[0].args if image.format == "PNG" else tiles[0].args[0]


def _load_as(image: Image.Image, raw_mode: str) -> Image.Image:
    tiles = image.tile  # type: ignore[attr-defined]
    tiles[:] = [
        tile._replace(args=raw_mode if image.format == "PNG" else (raw_mode, *tile.args[1:]))
        for tile in tiles
    ]
    return image


def _with_alpha(samples: np.ndarray, image: Image.Image) -> np.ndarray:
    """Turns the one transparent colour that a 16-bit PNG may name into an alpha channel."""
    if "transparency" not in image.info:
        return samples
    opaque = np.any(samples != image.info["transparency"], axis=2, keepdims=True)
    return np.concatenate([samples, opaque * np.uint16(0xFFFF)], axis=2)


def _orientation(image: Image.Image) -> int:
    """Not by `ImageOps.exif_transpose`, which writes the other tags back and fails on a mistyped one."""
    image.load()
    orientation = 1
    with contextlib.suppress(Exception):  # Damaged metadata does the pixels no harm.
        orientation = int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return orientation if orientation in _TO_UPRIGHT else 1


def _upright(image: Image.Image) -> Image.Image:
    turn, _ = _TO_UPRIGHT.get(_orientation(image), (None, False))
    return image if turn is None else image.transpose(turn)


def _visible_rgb(image: Image.Image, orientation: int = 1) -> np.ndarray:
    """Turns and converts in strips, which stay in the cache. Pillow would copy a large photo thrice."""
    turn, is_reversed = _TO_UPRIGHT.get(orientation, (None, False))
    is_on_side = orientation >= _FIRST_ON_ITS_SIDE
    height, width = image.size if is_on_side else image.size[::-1]
    pixels, rows = np.empty((height, width, 3), np.uint8), max(1, _STRIP_PIXELS // width)
    for top in range(0, height, rows):
        bottom = min(top + rows, height)
        start, stop = (height - bottom, height - top) if is_reversed else (top, bottom)
        strip = image.crop((start, 0, stop, width) if is_on_side else (0, start, width, stop))
        strip = strip if turn is None else strip.transpose(turn)
        if is_hdr(image):
            strip = tone_mapped(strip)
        if image.has_transparency_data:
            cut_out, strip = strip.convert("RGBA"), Image.new("RGB", strip.size, (BACKDROP,) * 3)
            strip.paste(cut_out, mask=cut_out)
        pixels[top:bottom] = np.asarray(strip if strip.mode == "RGB" else strip.convert("RGB"))
    return pixels
