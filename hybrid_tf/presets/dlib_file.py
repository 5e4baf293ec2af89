"""Getting the file of dlib's weights into the user's cache folder, checked."""

import bz2
import hashlib
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hybrid_tf.errors import ModelError
from hybrid_tf.storage import CACHE_VARIABLE, cache_folder, staged

NAME = "dlib_resnet"
FILE_NAME = "dlib_face_recognition_resnet_model_v1.dat"
ADDRESS = (
    f"https://github.com/davisking/dlib-models/raw/2a61575dd45d818271c085ff8cd747613a48f20d/{FILE_NAME}.bz2"
)
# Of the unpacked file, which is larger than the packed one.
SHA256, _BYTES = "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30", 22_466_066
_TIMEOUT_SECONDS = 30


def cached_path() -> Path:
    return cache_folder() / FILE_NAME


def dlib_file() -> bytes:
    """The file's bytes. It is downloaded where the cache has no sound copy."""
    path = cached_path()
    if os.access(path, os.R_OK) and _is_sound(content := path.read_bytes()):
        return content
    return _store(_download(), ADDRESS)


def copy_dlib_file(source: Path) -> None:
    """Takes the file as it is published, or unpacked."""
    with source.open("rb") as file:
        _store(file.read(_BYTES + 1), source)


def _is_sound(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256


def _by_hand() -> str:
    return f"get {ADDRESS} another way, and run: hybrid-tf fetch {NAME} --from FILE"


class _Download(io.BytesIO):
    """Shows its progress, and ends where it outgrows the file."""

    def __init__(self, advance: Callable[[int], None]) -> None:
        self._advance = advance

    def write(self, chunk: Any) -> int:
        if self.tell() > _BYTES:
            raise OSError("the answer is too long")
        self._advance(len(chunk))
        return super().write(chunk)


def _download() -> bytes:
    import pooch  # Slow to import. It brings its own certificates, which some builds of Python lack.

    from hybrid_tf.progress import progress_bar

    try:
        with progress_bar(f"Downloading {NAME}", _BYTES) as bar:
            downloader = pooch.HTTPDownloader(chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS)
            downloader(ADDRESS, content := _Download(bar.advance), None)
    except OSError as error:
        raise ModelError(f"{NAME}: its weights cannot be downloaded ({error}); {_by_hand()}") from None
    return content.getvalue()


def _store(content: bytes, source: object) -> bytes:
    try:
        content = bz2.BZ2Decompressor().decompress(content, _BYTES + 1) if content[:3] == b"BZh" else content
    except OSError:
        content = b""
    if not _is_sound(content):
        raise ModelError(f"{source}: has the wrong checksum for {NAME}'s weights; {_by_hand()}")
    try:
        with staged(cached_path()) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise ModelError(
            f"{cached_path()}: {error.strerror}; set {CACHE_VARIABLE} to a folder that you may write to"
        ) from None
    return content
