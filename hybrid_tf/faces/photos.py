"""Reading a photo, in any form that a user has it, into upright RGB pixels."""

import hashlib
import io
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from hybrid_tf.errors import PhotoError

Photo = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MOST_BYTES, MOST_PIXELS = 64 << 20, 150_000_000
TOO_MANY_BYTES = f"larger than {MOST_BYTES >> 20} MiB"
TOO_MANY_PIXELS = f"more than {MOST_PIXELS // 10**6} megapixels"
# Named, because Pillow would otherwise also hand EPS files to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "PPM", "GIF")
_PIXELS_A_STRIP = 200_000
_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|webp|hei[cf]|avif|tiff?|bmp|p[gpn]m|gif)$", re.IGNORECASE)


def has_photo_suffix(name: str) -> bool:
    return bool(_SUFFIX.search(name))


def photo_hash(path: Path) -> str:
    """The SHA-256 of a file's bytes, which identifies a photo whatever it is called."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def photo_name(photo: Photo, otherwise: str) -> str:
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else otherwise


def check_header(path: Path) -> None:
    """Raises what `read_photo` would for a file that is missing, no image or too large, without decoding."""
    with as_photo_errors(str(path)), _opened(path, str(path)):
        pass


def read_photo(photo: Photo, name: str) -> np.ndarray:
    """Returns uint8 [H, W, 3], or raises a PhotoError that starts with `name`."""
    if isinstance(photo, np.ndarray):
        if photo.dtype != np.uint8 or photo.ndim != 3 or photo.shape[2] != 3 or not photo.size:
            raise PhotoError(
                f"{name}: expected an RGB uint8 array of shape [height, width, 3], "
                f"received {photo.dtype} of shape {list(photo.shape)}"
            )
        _check_size(photo.shape[0], photo.shape[1], name)
        return photo
    if not isinstance(photo, str | os.PathLike | bytes | Image.Image):
        raise PhotoError(
            f"{name}: expected a path, bytes, a PIL image or an array, received {type(photo).__name__}"
        )
    with as_photo_errors(name):
        if isinstance(photo, Image.Image):
            _check_size(photo.height, photo.width, name)
            return _upright_rgb(photo, name)
        with _opened(photo, name) as image:
            image.verify()  # Decoding alone skips a PNG's checksums.
        with _opened(photo, name) as image:
            return _upright_rgb(image, name)


@contextmanager
def as_photo_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise PhotoError(f"{name}: no such file; check the path") from None
    except UnidentifiedImageError:
        raise PhotoError(f"{name}: not an image; give a photo, such as a JPEG or PNG file") from None
    except Image.DecompressionBombError:
        raise PhotoError(f"{name}: {TOO_MANY_PIXELS}; give a smaller copy") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise PhotoError(f"{name}: cannot be read ({cause}); give a whole, readable photo") from None


@contextmanager
def _opened(photo: str | os.PathLike[str] | bytes, name: str) -> Iterator[Image.Image]:
    if (len(photo) if isinstance(photo, bytes) else Path(photo).stat().st_size) > MOST_BYTES:
        raise PhotoError(f"{name}: {TOO_MANY_BYTES}; give a smaller copy")
    pi_heif.register_heif_opener()
    with Image.open(
        io.BytesIO(photo) if isinstance(photo, bytes) else Path(photo), formats=_FORMATS
    ) as image:
        _check_size(image.height, image.width, name)
        yield image


def _check_size(height: int, width: int, name: str) -> None:
    if not height * width:
        raise PhotoError(f"{name}: has no pixels; give a photo")
    if height * width > MOST_PIXELS:
        raise PhotoError(f"{name}: {TOO_MANY_PIXELS}; give a smaller copy")


def _upright_rgb(image: Image.Image, name: str) -> np.ndarray:
    if image.mode == "F":
        raise PhotoError(f"{name}: has floating-point pixels; give a copy with 8 or 16 bits a channel")
    image.load()
    # Each step is skipped where it would change nothing: a copy costs half as much as decoding.
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey at 255, which leaves a white picture.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return _rgb_array(image)


def _rgb_array(image: Image.Image) -> np.ndarray:
    """In strips, which stay in the cache. Pillow would copy a large photo whole, twice."""
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    rows = max(1, _PIXELS_A_STRIP // image.width)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        pixels[top : top + rows] = np.asarray(strip if strip.mode == "RGB" else strip.convert("RGB"))
    return pixels
