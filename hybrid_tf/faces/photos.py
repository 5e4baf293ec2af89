"""Reading a photo, in any form that a user has it, into upright RGB pixels."""

import errno
import hashlib
import io
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pillow_heif
from PIL import Image, ImageFile, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.pixels import array_pixels, file_pixels, image_pixels

Photo = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image | np.ndarray

MAX_BYTES, MAX_PIXELS = 64 << 20, 150_000_000
TOO_MANY_BYTES = f"larger than {MAX_BYTES >> 20} MiB"
TOO_MANY_PIXELS = f"more than {MAX_PIXELS // 10**6} megapixels"
# Named, because Pillow would otherwise also hand EPS files to Ghostscript. AVIF is tried before HEIF,
# whose reader also claims AVIF files of the brand mif1, and cannot decode them.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "PPM", "GIF")
_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|webp|hei[cf]|avif|tiff?|bmp|p[gpn]m|gif)$", re.IGNORECASE)
# Also as `Path` leaves them: with one slash, and perhaps behind the folder of a list.
_URL = re.compile(r"(^|/)(https?|ftp|file|gs|s3):/", re.IGNORECASE)
_DATA_URI = re.compile(r"(^|/)data:[\w/+.=-]*[;,]", re.IGNORECASE)
_MAX_NAME, _SHORTENED_NAME = 300, 60
_PREVIEW = 1


def has_photo_suffix(name: str) -> bool:
    return bool(_SUFFIX.search(name))


def photo_hash(path: Path) -> str:
    """The SHA-256 of a file's bytes, which identifies a photo whatever it is called."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_hash(content: bytes | np.ndarray) -> bytes:
    """The SHA-256 of what `photo_content` returned."""
    digest = hashlib.sha256(content if isinstance(content, bytes) else content.data)
    digest.update(repr(getattr(content, "shape", "")).encode())
    return digest.digest()


def photo_name(photo: Photo, otherwise: str = "") -> str:
    """What messages call a photo: its path where it has one, shortened where that is too long to read."""
    for name in (photo, getattr(photo, "filename", None), getattr(photo, "name", None)):
        if isinstance(name, str | os.PathLike) and (text := os.fsdecode(name)):
            return text if len(text) <= _MAX_NAME else f"{text[:_SHORTENED_NAME]}…"
    return otherwise


def check_header(path: Path) -> None:
    """Raises what `read_photo` would for a file that is missing, no image or too large, without decoding."""
    name = photo_name(path)
    with _decoding(name), _as_file(path, name) as file:
        _open_image(file, name)


def read_photo(photo: Photo, name: str) -> np.ndarray:
    """Returns uint8 [H, W, 3], or raises a PhotoError that starts with `name`."""
    if isinstance(photo, np.ndarray):
        return array_pixels(_checked_array(photo, name))
    with _decoding(name):
        if isinstance(photo, Image.Image) and not _is_better_read_from_its_file(photo):
            return image_pixels(_checked_image(photo, name))
        with _as_file(photo, name) as file:
            _open_image(file, name).verify()  # Decoding alone skips a PNG's checksums.
            return file_pixels(lambda: _open_image(file, name))


def photo_content(photo: Photo, name: str) -> bytes | np.ndarray:
    """A copy of the photo, which stays as it is when the caller changes or closes the original."""
    if isinstance(photo, np.ndarray | Image.Image):
        return np.array(read_photo(photo, name), order="C")
    with _decoding(name), _as_file(photo, name) as file:
        return bytes(_content(file, name))


@contextmanager
def as_photo_errors(name: str) -> Iterator[None]:
    """Turns a failure to fetch or decode a photo into a PhotoError."""
    try:
        yield
    except UnidentifiedImageError:
        raise PhotoError(f"{name}: not an image; give a photo, such as a JPEG or PNG file") from None
    except Image.DecompressionBombError:
        raise PhotoError(f"{name}: {TOO_MANY_PIXELS}; give a smaller copy") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
            raise PhotoError(f"{name}: {_why_missing(str(error.filename))}") from None
        raise _unreadable(name, error) from None


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    """Pillow meets a malformed file with exceptions of any type, and one photo must not end a whole job."""
    try:
        with as_photo_errors(name):
            yield
    except (PhotoError, MemoryError):
        raise
    except Exception as error:
        raise _unreadable(name, error) from error


def _unreadable(name: str, error: Exception) -> PhotoError:
    cause = getattr(error, "strerror", None) or str(error).strip()
    return PhotoError(f"{name}: cannot be read ({cause}); give a whole, readable photo")


def _why_missing(path: str) -> str:
    if _URL.search(path):
        return "is a URL, and nothing is downloaded; save the photo, and give its path or its bytes"
    if _DATA_URI.search(path):
        return "is a data URI; decode its base64, and give the bytes or a file"
    if len(path) > _MAX_NAME:
        return "no such file; if this is base64, decode it and give the bytes or a file"
    return "no such file; check the path"


def _is_better_read_from_its_file(image: Image.Image) -> bool:
    """Left to itself, Pillow garbles a rotated grey TIFF, and drops the low bytes of 16-bit colour."""
    if not (isinstance(image, ImageFile.ImageFile) and image.format in ("PNG", "TIFF")):
        return False
    return bool(image.tile and image.fp) and image.tell() == 0


@contextmanager
def _as_file(photo: Photo, name: str) -> Iterator[IO[bytes]]:
    """Pillow is never given a path, because it garbles rotated TIFFs that it maps into memory."""
    if isinstance(photo, ImageFile.ImageFile) and photo.fp:
        yield photo.fp
    elif isinstance(photo, str | os.PathLike):
        _check_bytes(os.stat(photo).st_size, name)  # noqa: PTH116 (`Path` would rewrite a URL)
        with Path(photo).open("rb") as file:
            yield file if file.seekable() else io.BytesIO(_content(file, name))
    elif isinstance(photo, bytes | bytearray | memoryview):
        _check_bytes(memoryview(photo).nbytes, name)
        yield io.BytesIO(bytes(photo))
    elif isinstance(photo, io.TextIOBase):
        raise PhotoError(f"{name}: is open as text; open it with the mode 'rb'")
    elif hasattr(photo, "read"):
        yield io.BytesIO(_content(photo, name))  # type: ignore[arg-type]
    else:
        raise PhotoError(
            f"{name}: expected a path, bytes, an open file, a PIL image or an array, "
            f"received {type(photo).__name__}"
        )


def _content(file: IO[bytes], name: str) -> bytearray:
    """The whole file, wherever its position is: one that was just written stands at its end."""
    if getattr(file, "seekable", bool)():
        file.seek(0)
    content = bytearray()
    while chunk := file.read(1 << 20):
        content += chunk
        _check_bytes(len(content), name)
    return content


def _open_image(file: IO[bytes], name: str) -> Image.Image:
    pillow_heif.register_heif_opener()
    image = Image.open(file, formats=_FORMATS)
    tags = getattr(image, "tag_v2", {})
    # Most RAW formats are TIFFs whose first picture is a small preview, and that is all that Pillow reads.
    if Tag.DNGVersion in tags or tags.get(Tag.NewSubfileType) == _PREVIEW:
        raise PhotoError(f"{name}: is a camera's RAW file, or holds a preview first; export it as a JPEG")
    return _checked_image(image, name)


def _checked_image(image: Image.Image, name: str) -> Image.Image:
    _check_pixels(image.height * image.width, name)
    if image.mode == "F":
        raise PhotoError(f"{name}: has floating-point pixels; give a copy with 8 or 16 bits a channel")
    return image


def _checked_array(array: np.ndarray, name: str) -> np.ndarray:
    """Returns it as [H, W, C]."""
    has_channels = array.ndim == 3 and 1 <= array.shape[2] <= 4
    if array.dtype not in (np.uint8, np.uint16) or not (array.ndim == 2 or has_channels):
        raise PhotoError(
            f"{name}: expected a uint8 or uint16 array of shape [height, width] for grey, or "
            f"[height, width, 3 or 4] for RGB or RGBA, received {array.dtype} of shape {list(array.shape)}"
        )
    _check_pixels(array.shape[0] * array.shape[1], name)
    return np.atleast_3d(array)


def _check_bytes(count: int, name: str) -> None:
    if count > MAX_BYTES:
        raise PhotoError(f"{name}: {TOO_MANY_BYTES}; give a smaller copy")


def _check_pixels(count: int, name: str) -> None:
    if not count:
        raise PhotoError(f"{name}: has no pixels; give a photo")
    if count > MAX_PIXELS:
        raise PhotoError(f"{name}: {TOO_MANY_PIXELS}; give a smaller copy")
