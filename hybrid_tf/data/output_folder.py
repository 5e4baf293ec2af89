"""Checks that preparing a dataset spoils neither its source nor a file that it did not write."""

import os
from pathlib import Path

from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.collection import REJECTS_FILE, rejects_table

LOG_FILE = "prepare.log"
DATASETS = ("hybrid_celeba", "hybrid_folders", "hybrid_lfw", "hybrid_manifest")
_BUILT_FILES = (
    "dataset_info.json",
    "features.json",
    "metadata.json",
    REJECTS_FILE,
    "hybrid_*.tfrecord-*",
    ".*",
)


def check_apart(source: Path, output: Path) -> None:
    """A dataset holds no photo files, so elsewhere inside the source it does no harm."""
    source, place = Path(os.path.realpath(source)), Path(os.path.realpath(output))
    if source in (place, place / REJECTS_FILE, place / LOG_FILE):
        raise HybridTFError(f"{output}: would be both the source and the output; build in another folder")
    if place.is_relative_to(source / "lfw") and not (source / "lfw").exists():
        raise HybridTFError(
            f"{output}: would make the source look like LFW's folder; build in another folder"
        )


def check_reports_are_ours(output: Path, with_rejects: bool) -> None:
    """The header alone is no proof: a Beam job's dead letters have it too."""
    if output.exists() and not output.is_dir():
        raise HybridTFError(f"{output}: not a folder; choose another --output")
    prepared_here = any((output / name).is_dir() for name in (".locks", *DATASETS))
    starts = {LOG_FILE: b""} | ({REJECTS_FILE: rejects_table([]).encode()} if with_rejects else {})
    for name, start in starts.items():
        path = output / name
        if path.is_symlink() or (path.exists() and not (prepared_here and _starts_with(path, start))):
            raise _not_ours(path)


def _starts_with(path: Path, start: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(start)) == start


def check_dataset_is_ours(folder: Path) -> None:
    """A new build replaces the whole folder."""
    files = sorted(folder.iterdir()) if folder.exists() else []
    if foreign := [path for path in files if not any(map(path.match, _BUILT_FILES))]:
        raise _not_ours(foreign[0])
    if files and not (folder / "dataset_info.json").exists():
        raise _not_ours(folder)


def _not_ours(path: Path) -> HybridTFError:
    return HybridTFError(
        f"{path}: prepare did not write this, and would write over it; move it, or choose another --output"
    )
