"""Photos' aligned faces and embeddings in SQLite, so that neither is computed twice or held in memory."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from hybrid_tf.errors import HybridTFError, PhotoError
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.template import FACE_FIELDS, Template, pack_face, unpack_face
from hybrid_tf.progress import progress_bar
from hybrid_tf.verdict import Face

_BATCH_SIZE = 32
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

Found = list[Face] | PhotoError


@contextmanager
def open_face_store(path: Path) -> Iterator["FaceStore"]:
    try:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(_SCHEMA)
            yield FaceStore(database)
    except sqlite3.Error as error:
        raise HybridTFError(
            f"{path}: cannot be used ({error}); check the disk, or delete this file"
        ) from None


class FaceStore:
    """A photo has a `name`, and a `stamp` that says which state of it was read. Its faces have numbers."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def stamps(self) -> dict[bytes, str]:
        return dict(self._database.execute("SELECT name, stamp FROM photos"))

    def add(self, photos: Iterable[tuple[bytes, str, Found]]) -> None:
        """Takes each photo's name, stamp and faces."""
        with self._database:
            for name, stamp, found in photos:
                faces, error = (
                    ([], json.dumps(found.args)) if isinstance(found, PhotoError) else (found, None)
                )
                self._database.execute("INSERT INTO photos VALUES (?, ?, ?)", (name, stamp, error))
                rows = [(name, pack_face(face)) for face in faces]
                self._database.executemany("INSERT INTO faces VALUES (NULL, ?, ?)", rows)

    def forget(self, names: Iterable[bytes]) -> None:
        with self._database:
            self._database.executemany("DELETE FROM photos WHERE name = ?", [(name,) for name in names])

    def faces_of(self, name: bytes) -> list[int] | PhotoError:
        """The numbers of a photo's faces, or why it cannot be searched."""
        [error] = self._database.execute("SELECT error FROM photos WHERE name = ?", (name,)).fetchone()
        if error:
            return PhotoError(*json.loads(error))
        numbers = self._database.execute("SELECT id FROM faces WHERE photo = ? ORDER BY id", (name,))
        return [number for (number,) in numbers]

    def vectors(self, numbers: Sequence[int], engine: Engine) -> np.ndarray:
        """The faces' embeddings [N, D]. Those that this model has not made yet are made, and kept."""
        query, model = "SELECT vector FROM embeddings WHERE face = ? AND model = ?", engine.preset.encoder
        vectors, missing = np.empty((len(numbers), engine.dimensions), np.float32), []
        for row, number in enumerate(numbers):
            if stored := self._database.execute(query, (number, model)).fetchone():
                vectors[row] = np.frombuffer(stored[0], "<f4")
            else:
                missing.append(row)
        if not missing:
            return vectors
        with progress_bar("Encoding faces", len(missing)) as bar:
            for start in range(0, len(missing), _BATCH_SIZE):
                rows = missing[start : start + _BATCH_SIZE]
                vectors[rows] = [x.vector for x in engine.encode(self.faces([numbers[row] for row in rows]))]
                with self._database:
                    made = ((numbers[row], model, vectors[row].astype("<f4").tobytes()) for row in rows)
                    self._database.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?)", made)
                bar.advance(len(rows))
        return vectors

    def templates(self, numbers: Sequence[int], engine: Engine) -> list[Template]:
        return list(map(engine.template, self.faces(numbers), self.vectors(numbers, engine)))

    def described(self, number: int) -> Face:
        """Without its pixels, which are not read."""
        with self._database.blobopen("faces", "face", number, readonly=True) as packed:
            return unpack_face(packed.read(FACE_FIELDS.itemsize))

    def faces(self, numbers: Sequence[int]) -> list[Face]:
        query = "SELECT face FROM faces WHERE id = ?"
        return [unpack_face(self._database.execute(query, (number,)).fetchone()[0]) for number in numbers]
