"""Photos' faces as one model needs them, in SQLite, so that none is found twice or held in memory."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.template import FACE_FIELDS, Template, pack_face, unpack_face
from hybrid_tf.verdict import Face


class Searched(NamedTuple):
    """`hash` is of the photo's content. A face that cannot be compared has no template."""

    hash: bytes
    faces: list[Template | Face]


class FaceStore:
    """A photo has a `name`, and a `stamp` that says which state of it was read. Its faces have numbers."""

    def __init__(self, database: sqlite3.Connection, engine: Engine) -> None:
        self._database, self._engine = database, engine
        # Two models may share an encoder, while only one has ConvNets and needs the pixels.
        self._model = engine.preset.encoder + (" with pixels" if engine.has_convnets else "")

    def stamps(self) -> list[tuple[bytes, str]]:
        """Of every model's photos."""
        return self._database.execute("SELECT name, stamp FROM photos").fetchall()

    def names(self) -> set[bytes]:
        rows = self._database.execute("SELECT name FROM photos WHERE model = ?", (self._model,))
        return {name for (name,) in rows}

    def add(self, photos: Iterable[tuple[bytes, str, Searched]]) -> None:
        """Takes each photo's name, stamp and faces."""
        with self._database:
            for name, stamp, (content, faces) in photos:
                row = name, self._model, stamp, content
                photo = self._database.execute("INSERT INTO photos VALUES (NULL, ?, ?, ?, ?)", row)
                rows = [(photo.lastrowid, *_packed(face)) for face in faces]
                self._database.executemany("INSERT INTO faces VALUES (NULL, ?, ?, ?)", rows)

    def forget(self, names: Iterable[bytes]) -> None:
        """For every model."""
        with self._database:
            self._database.executemany("DELETE FROM photos WHERE name = ?", zip(names))

    def faces_of(self, name: bytes) -> list[int]:
        """The numbers of a photo's faces."""
        query = "SELECT id FROM photos WHERE name = ? AND model = ?"
        [(photo,)] = self._database.execute(query, (name, self._model))
        numbers = self._database.execute("SELECT id FROM faces WHERE photo = ? ORDER BY id", (photo,))
        return [number for (number,) in numbers]

    def vectors(self, numbers: Sequence[int]) -> np.ndarray:
        """The faces' embeddings [N, D]."""
        vectors = np.empty((len(numbers), self._engine.dimensions), np.float32)
        for row, number in enumerate(numbers):
            [(vector,)] = self._database.execute("SELECT vector FROM faces WHERE id = ?", (number,))
            vectors[row] = np.frombuffer(vector, "<f4")
        return vectors

    def templates(self, numbers: Sequence[int]) -> list[Template]:
        return list(map(self._engine.template, map(self.face, numbers), self.vectors(numbers)))

    def described(self, number: int) -> Face:
        """Without its pixels, which are not read."""
        with self._database.blobopen("faces", "face", number, readonly=True) as packed:
            return unpack_face(packed.read(FACE_FIELDS.itemsize))

    def face(self, number: int) -> Face:
        """With its pixels, if the model needs them."""
        [(packed,)] = self._database.execute("SELECT face FROM faces WHERE id = ?", (number,))
        return unpack_face(packed)


def _packed(face: Template | Face) -> tuple[bytes | None, bytes]:
    if isinstance(face, Template):
        return face.vector.astype("<f4").tobytes(), pack_face(face.face)
    return None, pack_face(face)[: FACE_FIELDS.itemsize]
