"""Reading from any Beam file system."""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from apache_beam.io.aws import s3io
from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems

from hybrid_tf.errors import HybridTFError, PhotoError
from hybrid_tf.faces.photos import MAX_BYTES, as_photo_errors

_HTTP_FAULTS: dict[object, tuple[str, str, str]] = {
    403: ("may not be read", "check its permissions", "unreadable"),
    404: ("no such file", "check the path", "missing"),
}
_this_thread = threading.local()


def is_local(address: str) -> bool:
    return FileSystems.get_scheme(address) is None


def absolute(address: str) -> str:
    """Workers have their own working folder."""
    return str(Path(address).absolute()) if is_local(address) else address


@contextmanager
def remote_errors(address: str) -> Iterator[None]:
    """Each cloud's client has exceptions of its own."""
    try:
        yield
    except Exception as error:
        if is_local(address) or isinstance(error, HybridTFError):
            raise
        cause = next(iter((getattr(error, "exception_details", None) or {}).values()), error)
        raise HybridTFError(
            f"{address}: cannot be used ({cause}); check the address and your credentials, and that "
            "hybrid-tf[s3] or apache-beam[gcp] is installed"
        ) from None


def matching(pattern: str) -> list[str]:
    with remote_errors(pattern):
        return sorted(file.path for file in FileSystems.match([pattern])[0].metadata_list)


def _open(address: str) -> IO[bytes]:
    if FileSystems.get_scheme(address) != "s3":
        return FileSystems.open(address, compression_type=CompressionTypes.UNCOMPRESSED)
    # Beam would build a new session for every file, which takes longer than aligning a face.
    if not hasattr(_this_thread, "s3"):
        _this_thread.s3 = s3io.S3IO(options=FileSystems.get_filesystem(address)._options)
    return _this_thread.s3.open(address)


def photo_bytes(address: str) -> bytes:
    """At most a byte more than a photo may have."""
    with as_photo_errors():
        try:
            with _open(address) as file:
                return file.read(MAX_BYTES + 1)
        except Exception as error:
            # Any other failure of a cloud is left to the runner, which tries again.
            if fault := _HTTP_FAULTS.get(getattr(error, "code", None)):
                raise PhotoError(*fault) from None
            raise


def download(address: str, folder: Path) -> Path:
    with remote_errors(address):
        if not FileSystems.exists(address):
            raise HybridTFError(f"{address}: no such file; check the address")
        copy = folder / FileSystems.split(address)[1]
        with _open(address) as remote, copy.open("wb") as local:
            shutil.copyfileobj(remote, local)
    return copy


@contextmanager
def local_copy(address: str, *names: str) -> Iterator[Path]:
    """Of a file or, given `names`, of a folder with those of the files that it has."""
    if is_local(address):
        yield Path(address)
        return
    with tempfile.TemporaryDirectory() as scratch:
        first, *others = [FileSystems.join(address, name) for name in names] or [address]
        with remote_errors(address):
            sources = [first, *filter(FileSystems.exists, others)]
        copies = [download(source, Path(scratch)) for source in sources]
        yield Path(scratch) if names else copies[0]
