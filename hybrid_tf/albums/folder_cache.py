"""A folder's faces, kept between runs."""

import functools
import hashlib
import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hybrid_tf.albums.face_store import FaceStore, Found, open_face_store
from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.selection import clear_faces, faces_in
from hybrid_tf.faces.settings import ALIGNMENT_VERSION
from hybrid_tf.people.folders import photos_under
from hybrid_tf.progress import progress_bar
from hybrid_tf.storage import locked, make_private
from hybrid_tf.threads import map_in_threads
from hybrid_tf.verdict import Face

# Of the tables. It is part of the file's name, so that another version starts a file of its own.
FORMAT_VERSION = 1
# Of one photo's rows. Raise it when faces are found or packed differently: they are then made again.
_FACES_VERSION = 6
_BATCH_SIZE = 32


@dataclass(frozen=True)
class FolderFaces:
    """`found` has the numbers in `store` of each photo's faces, the most prominent first, or its error."""

    store: FaceStore
    found: dict[Path, list[int] | PhotoError]

    @functools.cached_property
    def faces(self) -> dict[int, Face]:
        """By number, without their pixels."""
        lists = (each for each in self.found.values() if isinstance(each, list))
        return {number: self.store.described(number) for each in lists for number in each}

    @functools.cached_property
    def photos(self) -> dict[int, Path]:
        """By number, the photo of each face that can be compared."""
        lists = ((photo, each) for photo, each in self.found.items() if isinstance(each, list))
        return {number: photo for photo, each in lists for number in each if not self.faces[number].flaw}

    @property
    def errors(self) -> list[str]:
        """Why the other photos have no such face."""
        errors = []
        for photo, found in self.found.items():
            try:
                if isinstance(found, PhotoError):
                    raise found.about(None)
                clear_faces([self.faces[number] for number in found])
            except PhotoError as error:
                errors.append(str(error.about(str(photo))))
        return errors


@contextmanager
def open_folder(folder: Path, cache: Path, photos: Sequence[Path] | None = None) -> Iterator[FolderFaces]:
    """Aligns those of the folder's `photos` that are new or changed, and forgets any that are gone."""
    key = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    path = cache / f"gallery-{key}.v{FORMAT_VERSION}.sqlite"
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite gives its journal the same permissions.
    path.touch(mode=0o600)
    for each in cache.glob("gallery-*.sqlite*"):
        with suppress(OSError):  # It is another user's.
            make_private(each)
    with locked(cache, key, wait=True), open_face_store(path) as store:
        photos = photos_under(folder).photos if photos is None else photos
        names = {photo: os.fsencode(_within(folder, photo)) for photo in photos}
        _update(store, folder, list(dict.fromkeys(names.values())))
        yield FolderFaces(store, {photo: store.faces_of(name) for photo, name in names.items()})


def common_folder(paths: Sequence[Path]) -> Path:
    """The folder whose cache serves these photos and folders."""
    folders = [(path if path.is_dir() else path.parent).absolute() for path in paths]
    return Path(os.path.commonpath([each for each in folders if each.drive == folders[0].drive]))


def _within(folder: Path, photo: Path) -> Path:
    folder, photo = folder.absolute(), photo.absolute()
    return photo.relative_to(folder) if photo.is_relative_to(folder) else photo


def _update(store: FaceStore, folder: Path, names: list[bytes]) -> None:
    stored = store.stamps()
    paths = {name: folder / os.fsdecode(name) for name in (*stored, *names)}
    stamps = {name: _stamp(path) for name, path in paths.items()}
    store.forget(name for name, stamp in stored.items() if stamps[name] != stamp)
    new = [name for name in names if stored.get(name) != stamps[name]]
    searched = zip(new, map_in_threads(_search, map(paths.get, new)), strict=True)
    with progress_bar("Finding faces", len(new)) as bar:
        while batch := list(itertools.islice(searched, _BATCH_SIZE)):
            store.add((name, stamps[name], faces) for name, faces in batch)
            bar.advance(len(batch))


def _stamp(path: Path) -> str:
    """The change time also catches a file that was replaced under its old size and date."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return "gone"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {_FACES_VERSION} {ALIGNMENT_VERSION}"


def _search(path: Path) -> Found:
    try:
        return faces_in(path)
    except PhotoError as error:
        return error.about(None)
