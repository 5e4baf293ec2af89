"""A folder's faces, kept between runs."""

import functools
import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybrid_tf.albums.face_store import FaceStore, Searched
from hybrid_tf.errors import PhotoError, errors_about
from hybrid_tf.faces.alignment import align_again
from hybrid_tf.faces.cache_files import open_cache
from hybrid_tf.faces.photos import content_hash, photo_content, read_photo
from hybrid_tf.faces.resampling import as_planes
from hybrid_tf.faces.selection import clear_faces, faces_in
from hybrid_tf.faces.settings import ALIGNMENT_VERSION
from hybrid_tf.inference.engine import Engine
from hybrid_tf.people.folders import photos_under
from hybrid_tf.progress import progress_bar
from hybrid_tf.threads import map_in_threads
from hybrid_tf.verdict import Face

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

    def image(self, number: int) -> np.ndarray:
        return next(self.images([number]))[1]

    def images(self, numbers: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Aligned faces with their numbers, photo by photo. Most models keep none, so photos are read."""
        by_photo: dict[Path, list[int]] = {}
        for number in numbers:
            by_photo.setdefault(self.photos[number], []).append(number)
        jobs = ((photo, {x: self.store.face(x) for x in some}) for photo, some in by_photo.items())
        for images in map_in_threads(lambda job: _images(*job), jobs):
            yield from images.items()


@contextmanager
def open_folder(
    folder: Path, cache: Path, engine: Engine, photos: Sequence[Path] | None = None
) -> Iterator[FolderFaces]:
    """Encodes those of the folder's `photos` that are new or changed, and forgets any that are gone."""
    with open_cache(folder, cache) as database:
        store = FaceStore(database, engine)
        photos = photos_under(folder).photos if photos is None else photos
        names = {photo: os.fsencode(_within(folder, photo)) for photo in photos}
        errors = _update(store, engine, folder, list(dict.fromkeys(names.values())))
        found = {photo: errors.get(name) or store.faces_of(name) for photo, name in names.items()}
        yield FolderFaces(store, found)


def common_folder(paths: Sequence[Path]) -> Path:
    """The folder whose cache serves these photos and folders."""
    folders = [(path if path.is_dir() else path.parent).absolute() for path in paths]
    return Path(os.path.commonpath([each for each in folders if each.drive == folders[0].drive]))


def _within(folder: Path, photo: Path) -> Path:
    folder, photo = folder.absolute(), photo.absolute()
    return photo.relative_to(folder) if photo.is_relative_to(folder) else photo


def _update(store: FaceStore, engine: Engine, folder: Path, names: list[bytes]) -> dict[bytes, PhotoError]:
    """Returns the errors. None is kept, because its cause may pass while the photo stays as it is."""
    stored = store.stamps()
    paths = {name: folder / os.fsdecode(name) for name in (*dict(stored), *names)}
    stamps = {name: _stamp(path) for name, path in paths.items()}
    store.forget(name for name, stamp in stored if stamps[name] != stamp)
    known = store.names()
    new = [name for name in names if name not in known]
    searched = zip(new, map_in_threads(lambda name: _search(engine, paths[name]), new), strict=True)
    errors: dict[bytes, PhotoError] = {}
    with progress_bar("Finding faces", len(new)) as bar:
        while batch := list(itertools.islice(searched, _BATCH_SIZE)):
            store.add((name, stamps[name], x) for name, x in batch if isinstance(x, Searched))
            errors |= {name: x for name, x in batch if isinstance(x, PhotoError)}
            bar.advance(len(batch))
    return errors


def _stamp(path: Path) -> str:
    """The change time also catches a file that was replaced under its old size and date."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return "gone"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {_FACES_VERSION} {ALIGNMENT_VERSION}"


def _search(engine: Engine, path: Path) -> Searched | PhotoError:
    try:
        faces = faces_in(content := photo_content(path))
    except PhotoError as error:
        return error.about(None)
    templates = iter(engine.encode([face for face in faces if not face.flaw]))
    return Searched(content_hash(content), [face if face.flaw else next(templates) for face in faces])


def _images(photo: Path, faces: dict[int, Face]) -> dict[int, np.ndarray]:
    if kept := {number: face.aligned.image for number, face in faces.items() if face.aligned}:
        return kept
    with errors_about(str(photo)):
        planes = as_planes(read_photo(photo))
    return {
        number: align_again(planes, np.array(face.box, np.float32), np.array(face.landmarks, np.float32))
        for number, face in faces.items()
    }
