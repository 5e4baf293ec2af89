"""A folder's faces, kept between searches."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hybrid_tf.albums.face_store import FaceStore, Found, open_face_store
from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.selection import usable_faces
from hybrid_tf.faces.settings import ALIGNMENT_VERSION
from hybrid_tf.people.folders import photos_under
from hybrid_tf.progress import progress_bar
from hybrid_tf.storage import locked, make_private
from hybrid_tf.threads import map_in_threads

# Of the tables. It is part of the file's name, so that another version starts a file of its own.
FORMAT_VERSION = 1
# Of one photo's rows. Raise it when faces are found or packed differently: they are then made again.
_FACES_VERSION = 5
_BATCH_SIZE = 32


@dataclass(frozen=True)
class FolderFaces:
    """`photos` has each face's photo, by the face's number in `store`. `errors` are of the other photos."""

    store: FaceStore
    photos: dict[int, Path]
    errors: list[str]


@contextmanager
def open_folder(folder: Path, cache: Path) -> Iterator[FolderFaces]:
    """Aligns the photos that are new or changed, and forgets those that are gone."""
    key = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    path = cache / f"gallery-{key}.v{FORMAT_VERSION}.sqlite"
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite gives its journal the same permissions.
    path.touch(mode=0o600)
    for each in cache.glob("gallery-*.sqlite*"):
        with suppress(OSError):  # It is another user's.
            make_private(each)
    with locked(cache, key, wait=True), open_face_store(path) as store:
        paths = {os.fsencode(photo.relative_to(folder)): photo for photo in photos_under(folder).photos}
        _update(store, paths)
        faces = FolderFaces(store, {}, [])
        for name, photo in paths.items():
            if isinstance(found := store.faces_of(name), PhotoError):
                faces.errors.append(str(found.about(str(photo))))
            else:
                faces.photos.update(dict.fromkeys(found, photo))
        yield faces


def _update(store: FaceStore, paths: dict[bytes, Path]) -> None:
    stamps, stored = {name: _stamp(path) for name, path in paths.items()}, store.stamps()
    store.forget(name for name, stamp in stored.items() if stamps.get(name) != stamp)
    new = [name for name, stamp in stamps.items() if stored.get(name) != stamp]
    with progress_bar("Finding faces", len(new)) as bar:
        for start in range(0, len(new), _BATCH_SIZE):
            names = new[start : start + _BATCH_SIZE]
            found = list(map_in_threads(_search, (paths[name] for name in names)))
            store.add((name, stamps[name], faces) for name, faces in zip(names, found, strict=True))
            bar.advance(len(names))


def _stamp(path: Path) -> str:
    """The change time also catches a file that was replaced under its old size and date."""
    status = path.stat() if path.exists() else path.lstat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {_FACES_VERSION} {ALIGNMENT_VERSION}"


def _search(path: Path) -> Found:
    try:
        return usable_faces(path, "best")
    except PhotoError as error:
        return error.about(None)
