"""Reading from any Beam file system."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems

from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.photos import MAX_BYTES, as_photo_errors


def is_local(address: str) -> bool:
    return FileSystems.get_scheme(address) is None


def absolute(address: str) -> str:
    """Workers have their own working folder."""
    return str(Path(address).absolute()) if is_local(address) else address


def matching(pattern: str) -> list[str]:
    return sorted(file.path for file in FileSystems.match([pattern])[0].metadata_list)


def photo_bytes(address: str, name: str) -> bytes:
    """At most a byte more than a photo may have."""
    with (
        as_photo_errors(name),
        FileSystems.open(address, compression_type=CompressionTypes.UNCOMPRESSED) as file,
    ):
        return file.read(MAX_BYTES + 1)


@contextmanager
def local_copy(address: str, *names: str) -> Iterator[Path]:
    """Of a file or, given `names`, of a folder with those files."""
    if is_local(address):
        yield Path(address)
        return
    with tempfile.TemporaryDirectory() as scratch:
        for source in [FileSystems.join(address, name) for name in names] or [address]:
            if not FileSystems.exists(source):
                raise HybridTFError(f"{source}: no such file; check the address")
            copy = Path(scratch, FileSystems.split(source)[1])
            with FileSystems.open(source) as remote, copy.open("wb") as local:
                shutil.copyfileobj(remote, local)
        yield Path(scratch) if names else copy
