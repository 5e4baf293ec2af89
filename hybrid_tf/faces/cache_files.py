"""The files that keep folders' faces between runs: opening, listing and erasing them."""

import glob
import hashlib
import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hybrid_tf.errors import HybridTFError
from hybrid_tf.storage import cache_folder, locked, note_place, noted_places, remove_private_drafts

# It is part of the file's name. A file of any other version is erased.
FORMAT_VERSION = 2
_FILES = f"gallery-{'[0-9a-f]' * 16}.v*.sqlite"
_SETTINGS = "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
# A photo has a row for each model. Its `name` is relative to the folder, and its `hash` is a gallery's.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS folder (path BLOB PRIMARY KEY);
CREATE TABLE IF NOT EXISTS photos (
    id INTEGER PRIMARY KEY, name BLOB, model TEXT, stamp TEXT, hash BLOB, UNIQUE (name, model)
);
CREATE TABLE IF NOT EXISTS faces (
    id INTEGER PRIMARY KEY, photo INTEGER REFERENCES photos ON DELETE CASCADE, vector BLOB, face BLOB
);
CREATE INDEX IF NOT EXISTS faces_by_photo ON faces (photo);
"""


class Cached(NamedTuple):
    """What one file holds. `size` is in bytes. While a command is using it, the rest is unknown."""

    file: Path
    size: int
    folder: Path | None = None
    photos: int | None = None
    faces: int | None = None


@contextmanager
def open_cache(folder: Path, cache: Path) -> Iterator[sqlite3.Connection]:
    """The folder's file in `cache`, which no other command uses meanwhile."""
    place = os.fsencode(folder.resolve())
    path = cache / f"gallery-{hashlib.sha256(place).hexdigest()[:16]}.v{FORMAT_VERSION}.sqlite"
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    _erase_if_asked(path)
    try:
        with _held(path, wait=True):
            # SQLite gives its journal the same permissions.
            path.touch(mode=0o600)
            note_place("caches", cache)
            sweep(cache)
            with _connection(path) as database:
                database.executescript(_SCHEMA)
                with database:
                    database.execute("INSERT OR IGNORE INTO folder VALUES (?)", (place,))
                yield database
    except sqlite3.Error as error:
        raise HybridTFError(
            f"{path}: cannot be used ({error}); check the disk, or delete this file"
        ) from None


def sweep(*caches: Path) -> list[Cached]:
    """Erases what is kept of photos and folders that are gone, and returns what is left."""
    remove_private_drafts()
    left = []
    for path in _files(*caches):
        with suppress(OSError):  # Another command has just erased it.
            _erase_if_asked(path)
            if cached := _pruned(path):
                left.append(cached)
    return left


def erase_photos(hashes: Collection[bytes]) -> None:
    """Erases the faces of the photos that have this content, in whichever folder."""
    remove_private_drafts()
    for path in _files():
        _pruned(path, hashes)


def erase_all() -> list[Path]:
    """Returns the files that running commands are using. Each erases its own as it ends."""
    remove_private_drafts()
    for path in _files():
        _erase(path)
    return _files()


def _files(*caches: Path) -> list[Path]:
    """In the user's cache folder and in every other that was used, but for other users' files."""
    folders = {cache_folder(), *caches}
    for note, cache in noted_places("caches").items():
        if _files_in(cache):
            folders.add(cache)
            continue
        with suppress(OSError):
            if cache.parent.exists():  # Otherwise its drive may come back.
                note.unlink()
    paths = {path for cache in folders for path in _files_in(cache)}
    return sorted(path for path in paths if os.access(path, os.W_OK))


def _files_in(cache: Path) -> list[Path]:
    names = glob.glob(_FILES, root_dir=cache)  # noqa: PTH207 (`Path` raises where it may not look)
    return [cache.resolve() / name for name in names]


def _pruned(path: Path, unwanted: Collection[bytes] = ()) -> Cached | None:
    """Erases the whole file where no photo is left, or where single ones cannot be erased."""
    try:
        with _held(path), suppress(sqlite3.Error):
            if path.exists() and path.name.endswith(f".v{FORMAT_VERSION}.sqlite"):
                with _connection(path) as database:
                    if cached := _prune(path, database, unwanted):
                        return cached
    except HybridTFError:  # It is in use.
        if not unwanted and path.name.endswith(f".v{FORMAT_VERSION}.sqlite"):
            return Cached(path, path.stat().st_size)
    _erase(path)
    return None


def _prune(path: Path, database: sqlite3.Connection, unwanted: Collection[bytes]) -> Cached | None:
    row = database.execute("SELECT path FROM folder").fetchone()
    if not (row and os.path.isdir(folder := row[0])):  # noqa: PTH112 (`Path` raises where it may not look)
        return None
    photos = database.execute("SELECT id, name, hash FROM photos").fetchall()
    gone = [
        number
        for number, name, content in photos
        if content in unwanted or not os.path.exists(os.path.join(folder, name))  # noqa: PTH110, PTH118
    ]
    if len(gone) == len(photos):
        return None
    if gone:
        with database:
            database.executemany("DELETE FROM photos WHERE id = ?", zip(gone))
        # Deleting overwrites a row, but not the old copies that SQLite leaves when it moves one.
        database.execute("VACUUM")
    [counts] = database.execute(
        "SELECT count(*), sum(faces) FROM "
        "(SELECT name, max((SELECT count(*) FROM faces WHERE photo = photos.id)) AS faces "
        "FROM photos GROUP BY name)"
    )
    return Cached(path, path.stat().st_size, Path(os.fsdecode(folder)), *counts)


@contextmanager
def _connection(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path)) as database:
        database.executescript(_SETTINGS)
        yield database


@contextmanager
def _held(path: Path, wait: bool = False) -> Iterator[None]:
    try:
        with locked(path.parent, _lock_name(path), wait):
            yield
    finally:
        _erase_if_asked(path)


def _lock_name(path: Path) -> str:
    """Version 1 took the folder's key alone, and a command of that release may be running."""
    return path.stem.removeprefix("gallery-").removesuffix(".v1")


def _erase(path: Path) -> None:
    """It never waits for a command that holds the file, which may run for hours. That one finds the mark."""
    Path(f"{path}-erase").touch()
    _erase_if_asked(path)


def _erase_if_asked(path: Path) -> None:
    if (mark := Path(f"{path}-erase")).exists():
        with suppress(HybridTFError), locked(path.parent, _lock_name(path)):
            for each in (Path(f"{path}-journal"), path, mark):
                each.unlink(missing_ok=True)
