"""Photos in folders, among the other files that collect there."""

import os
from pathlib import Path

from hybrid_tf.data.collection import Collection, LabelledPhoto, Reject
from hybrid_tf.errors import HybridTFError, PhotoError
from hybrid_tf.faces.photos import check_header, has_photo_suffix

# Where archivers and file servers keep their thumbnails.
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")


def photos_under(folder: Path) -> tuple[list[Path], int]:
    """The photos at any depth, in order, and how many other files there are. Links are followed."""
    photos, strays, visited = [], 0, set()
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SYSTEM_FOLDERS)
        found = [path for name in names if _is_photo(path := Path(parent, name))]
        photos += found
        strays += len(names) - len(found)
    return sorted(photos), strays


def _raise(error: OSError) -> None:
    raise error


def _is_photo(path: Path) -> bool:
    """One that is named as a photo counts even when it is broken, so that it gets reported."""
    if path.name.startswith(".") or not (path.is_file() or path.is_symlink()):
        return False
    try:
        if not has_photo_suffix(path.name):
            check_header(path)
    except PhotoError:
        return False
    return True


def read_folders(source: Path) -> Collection:
    """Each folder is a person. Folders that hold only one other folder of photos are stepped through."""
    paths, strays = photos_under(source.absolute())
    top = Path(os.path.commonpath([path.parent for path in paths])) if paths else source
    entries: list[LabelledPhoto | Reject] = []
    for path in paths:
        name, parts = path.relative_to(source.absolute()).as_posix(), path.relative_to(top).parts
        entries.append(
            LabelledPhoto(str(path), name, parts[0]) if parts[1:] else Reject(name, "in no person's folder")
        )
    collection = Collection.of(source, "folders", entries, strays)
    if not collection.photos:
        raise HybridTFError(
            f"{source}: holds no people's folders of photos; give a folder with a folder a person, "
            "a manifest's CSV file, CelebA's folder or LFW's"
        )
    return collection
