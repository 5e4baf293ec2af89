"""Reading a photo, in any form that a user has it, into upright RGB pixels."""

import hashlib
import io
import os
import warnings
from pathlib import Path

import numpy as np
import pi_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from hybrid_tf.errors import PhotoError

Photo = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

# Named, because Pillow would otherwise also hand EPS files to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "PPM", "GIF")


def photo_hash(path: Path) -> str:
    """The SHA-256 of a file's bytes, which identifies a photo whatever it is called."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def photo_name(photo: Photo, otherwise: str) -> str:
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else otherwise


def read_photo(photo: Photo, name: str) -> np.ndarray:
    """Returns uint8 [H, W, 3], or raises a PhotoError that starts with `name`."""
    if isinstance(photo, np.ndarray):
        if photo.dtype != np.uint8 or photo.ndim != 3 or photo.shape[2] != 3 or not photo.size:
            raise PhotoError(
                f"{name}: expected an RGB uint8 array of shape [height, width, 3], "
                f"received {photo.dtype} of shape {list(photo.shape)}"
            )
        return photo
    if not isinstance(photo, str | os.PathLike | bytes | Image.Image):
        raise PhotoError(
            f"{name}: expected a path, bytes, a PIL image or an array, received {type(photo).__name__}"
        )
    try:
        return _upright_rgb(photo) if isinstance(photo, Image.Image) else _decode(photo)
    except FileNotFoundError:
        raise PhotoError(f"{name}: no such file; check the path") from None
    except UnidentifiedImageError:
        raise PhotoError(f"{name}: not an image; give a photo, such as a JPEG or PNG file") from None
    except Image.DecompressionBombError:
        raise PhotoError(f"{name}: too many pixels; give a smaller copy") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise PhotoError(f"{name}: cannot be read ({cause}); give a whole, readable photo") from None


def _decode(photo: str | os.PathLike[str] | bytes) -> np.ndarray:
    pi_heif.register_heif_opener()
    source = io.BytesIO(photo) if isinstance(photo, bytes) else Path(photo)
    with (
        warnings.catch_warnings(action="ignore"),
        Image.open(source, formats=_FORMATS) as image,
    ):
        return _upright_rgb(image)


def _upright_rgb(image: Image.Image) -> np.ndarray:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey at 255, which leaves a white picture.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image.convert("RGB"))
