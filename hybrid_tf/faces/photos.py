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
from PIL import Image, ImageFile, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from hybrid_tf.errors import PhotoError, errors_about
from hybrid_tf.faces.hdr import colour_profile
from hybrid_tf.faces.pixels import array_pixels, file_pixels, image_pixels

Photo = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image | np.ndarray

MAX_BYTES, MAX_PIXELS = 64 << 20, 150_000_000
TOO_MANY_BYTES = f"larger than {MAX_BYTES >> 20} MiB"
TOO_MANY_PIXELS = f"more than {MAX_PIXELS // 10**6} megapixels"
# Named, because Pillow would otherwise also hand EPS files to Ghostscript.
_FORMATS: tuple[str, ...] = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "PPM", "GIF")
_AVIF_HEADER_BYTES = 1 << 16
_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|webp|hei[cf]|avif|jxl|tiff?|bmp|p[gpn]m|gif)$", re.IGNORECASE)
# Also as `Path` leaves them: with one slash, and perhaps behind the folder of a list.
_URL = re.compile(r"(^|/)(https?|ftp|file|gs|s3):/", re.IGNORECASE)
_DATA_URI = re.compile(r"(^|/)data:[\w/+.=-]*[;,]", re.IGNORECASE)
_MAX_NAME, _SHORTENED_NAME = 300, 60
_PREVIEW, _CANON_RAW = 1, b"CR\x02"
_JPEG_XL = b"\xff\x0a", b"\0\0\0\x0cJXL "
_SMALLER = "give a smaller copy"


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


def photo_name(photo: Photo) -> str:
    """What messages call a photo: its path where it has one, shortened where that is too long to read."""
    for name in (photo, getattr(photo, "filename", None), getattr(photo, "name", None)):
        if isinstance(name, str | os.PathLike) and (text := os.fsdecode(name)):
            return text if len(text) <= _MAX_NAME else f"{text[:_SHORTENED_NAME]}…"
    return ""


def check_header(path: Path) -> None:
    """Raises what `read_photo` would for a file that is missing, no image or too large, without decoding."""
    with errors_about(photo_name(path)), _decoding(), _as_file(path) as file:
        _open_image(file)


def read_photo(photo: Photo) -> np.ndarray:
    """Returns uint8 [H, W, 3], or raises a PhotoError."""
    if isinstance(photo, np.ndarray):
        return array_pixels(_checked_array(photo))
    with _decoding():
        if isinstance(photo, Image.Image) and not _is_better_read_from_its_file(photo):
            return image_pixels(_checked_image(photo))
        with _as_file(photo) as file:
            _open_image(file).verify()  # Decoding alone skips a PNG's checksums.
            return file_pixels(lambda: _open_image(file))


def photo_content(photo: Photo) -> bytes | np.ndarray:
    """A copy of the photo, which stays as it is when the caller changes or closes the original."""
    if isinstance(photo, np.ndarray | Image.Image):
        return np.array(read_photo(photo), order="C")
    with _decoding(), _as_file(photo) as file:
        return bytes(_content(file))


@contextmanager
def as_photo_errors() -> Iterator[None]:
    """Turns a failure to fetch or decode a photo into a PhotoError."""
    try:
        yield
    except UnidentifiedImageError:
        raise PhotoError("not an image", "give a photo, such as a JPEG or PNG file", "not_an_image") from None
    except Image.DecompressionBombError:
        raise PhotoError(TOO_MANY_PIXELS, _SMALLER, "too_many_pixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
            raise PhotoError(*_why_missing(str(error.filename)), "missing") from None
        raise _unreadable(error) from None


@contextmanager
def _decoding() -> Iterator[None]:
    """Pillow meets a malformed file with exceptions of any type, and one photo must not end a whole job."""
    try:
        with as_photo_errors():
            yield
    except (PhotoError, MemoryError):
        raise
    except Exception as error:
        raise _unreadable(error) from error


def _unreadable(error: Exception) -> PhotoError:
    cause = getattr(error, "strerror", None) or str(error).strip()
    if "truncated" in cause.lower() or isinstance(error, EOFError):
        return PhotoError("is truncated", "give the whole file", "truncated")
    cause = "its data is damaged" if isinstance(error, ValueError | RuntimeError) else cause
    return PhotoError(f"cannot be read ({cause})", "give a whole, readable photo", "unreadable")


def _why_missing(path: str) -> tuple[str, str]:
    if _URL.search(path):
        return "is a URL, and nothing is downloaded", "save the photo, and give its path or its bytes"
    if _DATA_URI.search(path):
        return "is a data URI", "decode its base64, and give the bytes or a file"
    if len(path) > _MAX_NAME:
        return "no such file", "if this is base64, decode it and give the bytes or a file"
    return "no such file", "check the path"


def _is_better_read_from_its_file(image: Image.Image) -> bool:
    """Left to itself, Pillow garbles a rotated grey TIFF, and drops the low bytes of 16-bit colour."""
    if not (isinstance(image, ImageFile.ImageFile) and image.format in ("PNG", "TIFF")):
        return False
    return bool(image.tile and image.fp) and image.tell() == 0


@contextmanager
def _as_file(photo: Photo) -> Iterator[IO[bytes]]:
    """Pillow is never given a path, because it garbles rotated TIFFs that it maps into memory."""
    if isinstance(photo, ImageFile.ImageFile) and photo.fp:
        yield photo.fp
    elif isinstance(photo, str | os.PathLike):
        _check_bytes(os.stat(photo).st_size)  # noqa: PTH116 (`Path` would rewrite a URL)
        with Path(photo).open("rb") as file:
            yield file if file.seekable() else io.BytesIO(_content(file))
    elif isinstance(photo, bytes | bytearray | memoryview):
        _check_bytes(memoryview(photo).nbytes)
        yield io.BytesIO(bytes(photo))
    elif isinstance(photo, io.TextIOBase):
        raise PhotoError("is open as text", "open it with the mode 'rb'")
    elif hasattr(photo, "read"):
        yield io.BytesIO(_content(photo))  # type: ignore[arg-type]
    else:
        raise PhotoError(
            f"is of the type {type(photo).__name__}",
            "give a path, bytes, an open file, a PIL image or an array",
        )


def _content(file: IO[bytes]) -> bytearray:
    """The whole file, wherever its position is: one that was just written stands at its end."""
    if getattr(file, "seekable", bool)():
        file.seek(0)
    content = bytearray()
    while chunk := file.read(1 << 20):
        content += chunk
        _check_bytes(len(content))
    return content


def _open_image(file: IO[bytes]) -> Image.Image:
    file.seek(0)
    head, formats = file.read(12), _FORMATS
    if head.startswith(_JPEG_XL):
        raise PhotoError("is a JPEG XL file, which cannot be read", "export it as a JPEG")
    if head[4:8] == b"ftyp":
        import pillow_heif  # Slow to import.

        pillow_heif.register_heif_opener()
        # HEIF's reader also claims AVIF files of the brand mif1, and cannot decode them.
        formats = "AVIF", "HEIF"
    image = Image.open(file, formats=formats)
    if image.format == "AVIF":
        file.seek(0)
        image.info["nclx_profile"] = colour_profile(file.read(_AVIF_HEADER_BYTES))
    tags = getattr(image, "tag_v2", {})
    # Most RAW formats are TIFFs whose first picture is a small preview, and that is all that Pillow reads.
    if (
        (tags and head[8:].startswith(_CANON_RAW))
        or Tag.DNGVersion in tags
        or tags.get(Tag.NewSubfileType) == _PREVIEW
    ):
        raise PhotoError("is a camera's RAW file, or holds a preview first", "export it as a JPEG")
    return _checked_image(image)


def _checked_image(image: Image.Image) -> Image.Image:
    _check_pixels(image.height * image.width)
    if image.mode == "F":
        raise PhotoError("has floating-point pixels", "give a copy with 8 or 16 bits a channel")
    return image


def _checked_array(array: np.ndarray) -> np.ndarray:
    """Returns it as [H, W, C]."""
    has_channels = array.ndim == 3 and 1 <= array.shape[2] <= 4
    if array.dtype not in (np.uint8, np.uint16) or not (array.ndim == 2 or has_channels):
        raise PhotoError(
            f"is an array of {array.dtype} and of shape {list(array.shape)}",
            "give uint8 or uint16, as [height, width] for grey or [height, width, 3 or 4] for RGB or RGBA",
        )
    _check_pixels(array.shape[0] * array.shape[1])
    return np.atleast_3d(array)


def _check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise PhotoError(TOO_MANY_BYTES, _SMALLER, "too_many_bytes")


def _check_pixels(count: int) -> None:
    if not count:
        raise PhotoError("has no pixels", "give a photo")
    if count > MAX_PIXELS:
        raise PhotoError(TOO_MANY_PIXELS, _SMALLER, "too_many_pixels")
