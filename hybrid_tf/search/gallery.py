"""A folder's aligned faces and their embeddings, kept between searches in an SQLite file."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import joblib
import numpy as np

from hybrid_tf.data.folders import photos_under
from hybrid_tf.errors import HybridTFError, PhotoError
from hybrid_tf.faces.choosing import every_face
from hybrid_tf.faces.finding import Faces
from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH
from hybrid_tf.progress import progress_bar
from hybrid_tf.storage import locked, make_private

# Part of the file's name, so that another version starts a file of its own.
FORMAT_VERSION = 1
# Raise it when photos are read or aligned differently, so that stored faces are made again.
_ALIGNMENT_VERSION = 2
_AT_ONCE = 32
_FACE = np.dtype(
    [
        ("boxes", "<f4", 4),
        ("images", "u1", (CANVAS_HEIGHT, CANVAS_WIDTH, 3)),
        ("landmarks", "<f4", (5, 2)),
        ("confidences", "<f4"),
    ]
)
_SCHEMA = """
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS photos (name BLOB PRIMARY KEY, stamp TEXT, error BLOB);
CREATE TABLE IF NOT EXISTS faces (
    id INTEGER PRIMARY KEY, photo REFERENCES photos ON DELETE CASCADE, face BLOB
);
CREATE INDEX IF NOT EXISTS faces_by_photo ON faces (photo);
CREATE TABLE IF NOT EXISTS embeddings (
    face INTEGER REFERENCES faces ON DELETE CASCADE, model TEXT, vector BLOB, PRIMARY KEY (face, model)
);
"""


@contextmanager
def open_gallery(folder: Path, cache: Path) -> Iterator["Gallery"]:
    """Aligns the photos that are new or changed, and forgets those that are gone."""
    key = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    path = cache / f"gallery-{key}.v{FORMAT_VERSION}.sqlite"
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite gives its journal the same permissions.
    path.touch(mode=0o600)
    for each in cache.glob("gallery-*.sqlite*"):
        with suppress(OSError):  # It is another user's.
            make_private(each)
    try:
        with locked(cache, key, wait=True), closing(sqlite3.connect(path)) as database:
            database.executescript(_SCHEMA)
            yield Gallery(folder, database)
    except sqlite3.Error as error:
        raise HybridTFError(
            f"{path}: cannot be used ({error}); check the disk, or delete this file"
        ) from None


class Gallery:
    """Its faces are numbered from 0, and face i is in `photos[i]`. `errors` are of photos that gave none."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self._folder, self._database = folder, database
        self._update()
        rows = database.execute("SELECT id, photo FROM faces ORDER BY photo, id").fetchall()
        self._ids, self.photos = [row[0] for row in rows], [self._path(row[1]) for row in rows]
        errors = database.execute("SELECT name, error FROM photos WHERE error NOT NULL ORDER BY name")
        self.errors = [f"{self._path(name)}{os.fsdecode(error)}" for name, error in errors]

    def _path(self, name: bytes) -> Path:
        return self._folder / os.fsdecode(name)

    def _update(self) -> None:
        stamps = {
            os.fsencode(path.relative_to(self._folder)): _stamp(path)
            for path in photos_under(self._folder)[0]
        }
        stored = dict(self._database.execute("SELECT name, stamp FROM photos"))
        with self._database:
            outdated = [(name,) for name, stamp in stored.items() if stamps.get(name) != stamp]
            self._database.executemany("DELETE FROM photos WHERE name = ?", outdated)
        new = [name for name, stamp in stamps.items() if stored.get(name) != stamp]
        with progress_bar("Aligning the gallery", len(new)) as bar:
            for start in range(0, len(new), _AT_ONCE):
                names = new[start : start + _AT_ONCE]
                found = joblib.Parallel(-1, "threading")(
                    joblib.delayed(_faces_in)(self._path(name)) for name in names
                )
                with self._database:
                    for name, (faces, error) in zip(names, found, strict=True):
                        self._database.execute(
                            "INSERT INTO photos VALUES (?, ?, ?)", (name, stamps[name], error)
                        )
                        self._database.executemany(
                            "INSERT INTO faces VALUES (NULL, ?, ?)", [(name, face) for face in faces]
                        )
                bar.advance(len(names))

    def faces(self, numbers: Sequence[int]) -> Faces:
        query = "SELECT face FROM faces WHERE id = ?"
        stored = [self._database.execute(query, (self._ids[number],)).fetchone()[0] for number in numbers]
        records = np.frombuffer(b"".join(stored), _FACE)
        return Faces(*(np.ascontiguousarray(records[name]) for name in Faces._fields))

    def embeddings(self, model: str, embed: Callable[[Faces], np.ndarray]) -> np.ndarray:
        """Every face's [N, D]. They are stored under the name `model`."""
        vectors = dict(
            self._database.execute("SELECT face, vector FROM embeddings WHERE model = ?", (model,))
        )
        missing = [number for number, face in enumerate(self._ids) if face not in vectors]
        for start in range(0, len(missing), _AT_ONCE):
            numbers = missing[start : start + _AT_ONCE]
            made = zip(numbers, embed(self.faces(numbers)).astype("<f4"), strict=True)
            new = {self._ids[number]: vector.tobytes() for number, vector in made}
            with self._database:
                rows = [(face, model, vector) for face, vector in new.items()]
                self._database.executemany("INSERT INTO embeddings VALUES (?, ?, ?)", rows)
            vectors |= new
        return np.frombuffer(b"".join(vectors[face] for face in self._ids), "<f4").reshape(len(self._ids), -1)


def _stamp(path: Path) -> str:
    """The change time also catches a file that was replaced under its old size and date."""
    status = path.stat() if path.exists() else path.lstat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {_ALIGNMENT_VERSION}"


def _faces_in(path: Path) -> tuple[list[bytes], bytes | None]:
    """The faces as stored, or else an error that lacks the photo's name."""
    try:
        return [np.array(face, _FACE).tobytes() for face in zip(*every_face(path, ""), strict=True)], None
    except PhotoError as error:
        return [], os.fsencode(str(error))
