"""Opening a gallery's SQLite file, and transactions on it. A kill leaves a change whole or not at all."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from hybrid_tf.errors import GalleryError, NotEnrolledError, TemplateError
from hybrid_tf.gallery import schema

if TYPE_CHECKING:
    from hybrid_tf.presets.folder import Preset

_WAIT_SECONDS = 60
# Faults of the machine. Any other is one of the file.
_NOT_DAMAGE = "IOERR", "FULL", "READONLY", "CANTOPEN", "PERM", "BUSY", "LOCKED", "NOMEM"


class ModelRecord(NamedTuple):
    """`source` is the preset or folder that it was loaded from, if any."""

    fingerprint: str
    name: str
    source: str | None

    @classmethod
    def of(cls, preset: "Preset") -> "ModelRecord":
        return cls(preset.encoder, preset.name, preset.source)


def sqlite_address(path: PurePath) -> str:
    """SQLite takes no host in a URI, so a Windows share's server goes into the path."""
    uri = path.as_uri()
    return f"{uri if uri.startswith('file:///') else uri.replace('//', '////', 1)}?mode=rw"


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


class Database:
    """Threads may share it. Given a `model`, it creates the file where there is none.

    Attributes:
        model: The model whose templates it holds.
        outside_changes: How often another program was seen to have changed, or replaced, the file.
    """

    def __init__(self, path: Path, model: ModelRecord | None = None, keeps_pictures: bool = True) -> None:
        self.path, self._address = path, sqlite_address(path.absolute())
        # SQLite's own waiting is by sleeping, and is not fair.
        self._writer = threading.Lock()
        self._fingerprint: str | None = None
        self._last_seen, self.outside_changes = tuple[int, ...](), 0
        if model and not (path.exists() and (path.is_dir() or path.stat().st_size)):
            self._create(model, keeps_pictures)
        if path.is_dir():
            raise self._not_a_gallery()
        if not path.is_file():
            raise GalleryError(f"{path}: no such gallery; check the path, or create it with hybrid-tf enroll")
        with self.transaction() as database:
            fingerprint, name, source = database.execute("SELECT * FROM model").fetchone()
            self.model = ModelRecord(fingerprint, name, source and source.decode(errors="surrogateescape"))
        self._fingerprint = fingerprint

    def _not_a_gallery(self) -> GalleryError:
        return GalleryError(f"{self.path}: not a gallery; give the gallery's file first, such as club.db")

    def _create(self, model: ModelRecord, keeps_pictures: bool) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
            self.path.chmod(0o600)
        except OSError as error:
            raise GalleryError(
                f"{self.path}: cannot be created ({error.strerror}); choose a folder that you may write to"
            ) from None
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            # Another process may have been first.
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                source = model.source.encode(errors="surrogateescape") if model.source else None
                schema.prepare(database, schema.FORMAT_VERSION)
                schema.create(database, (model.fingerprint, model.name, source), keeps_pictures)
            database.execute("COMMIT")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(
                sqlite3.connect(self._address, _WAIT_SECONDS, isolation_level=None, uri=True)
            ) as each:
                each.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
                yield each
        except (sqlite3.Error, TemplateError, ValueError, TypeError, AttributeError, MemoryError) as error:
            code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            if code == "NOTADB":
                raise self._not_a_gallery() from None
            if not code.startswith(_NOT_DAMAGE):
                raise GalleryError(f"{self.path}: damaged; restore it, or enroll into a new file") from error
            raise GalleryError(
                f"{self.path}: cannot be used ({error}); check the disk and the file's permissions. "
                "Nobody who was enrolled is lost"
            ) from None

    @contextmanager
    def transaction(self, writes: bool = False) -> Iterator[sqlite3.Connection]:
        """A file of format 1 stays as it is until something is written to it."""
        with self._writer if writes else threading.Lock(), self._connection() as database:
            database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            if self._check_file(database) < schema.FORMAT_VERSION and writes:
                schema.upgrade(database)
            yield database
            database.execute("COMMIT")
            if writes:
                self._last_seen = self._stamp()

    def _check_file(self, database: sqlite3.Connection) -> int:
        """Returns its format. It may have been replaced since the last transaction."""
        kind, version = database.execute(
            "SELECT * FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if kind != schema.APPLICATION_ID or version < 1:
            raise self._not_a_gallery()
        if version > schema.FORMAT_VERSION:
            raise GalleryError(f"{self.path}: has the newer format {version}; upgrade hybrid-tf")
        schema.prepare(database, version)
        if self._fingerprint not in (None, *database.execute("SELECT fingerprint FROM model").fetchone()):
            raise GalleryError(f"{self.path}: was replaced by another model's gallery; open it again")
        if (stamp := self._stamp()) != self._last_seen:
            schema.check(database, version)
            self._last_seen, self.outside_changes = stamp, self.outside_changes + 1
        return version

    def _stamp(self) -> tuple[int, ...]:
        try:
            status = self.path.stat()
        except OSError:  # It is being replaced.
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    @contextmanager
    def erasing(self, *request: object) -> Iterator[sqlite3.Connection]:
        """A transaction that leaves no traces of what it removes. A table marks it until they are gone."""
        try:
            with self.transaction(writes=True) as database:
                yield database
                database.execute("CREATE TABLE IF NOT EXISTS unerased (request)")
                database.execute("INSERT INTO unerased VALUES (?)", (_mark(database, request),))
        except NotEnrolledError:
            with self.transaction() as database:
                unerased = _unerased(database)
            if unerased:
                self._erase_traces()
            raise
        self._erase_traces()

    def resume_erasing(self, *request: object) -> bool:
        """Whether the file's last change was this request, and left traces. Those are then erased."""
        with self.transaction() as database:
            is_repeated = _mark(database, request) in _unerased(database)
        if is_repeated:
            self._erase_traces()
        return is_repeated

    def _erase_traces(self) -> None:
        """Deleting overwrites a row, but not the old copies that SQLite leaves when it moves one."""
        try:
            with self._writer, self._connection() as database:
                database.execute("VACUUM")
                database.execute("DROP TABLE IF EXISTS unerased")
        except GalleryError:
            raise GalleryError(
                f"{self.path}: the change is made, but the file could not be rewritten, and may keep traces "
                "of what was removed; make room on the disk, and repeat the change"
            ) from None


def _mark(database: sqlite3.Connection, request: object) -> int:
    [(revision, *_)] = schema.rows(database, "state")
    return schema.crc(revision, request)


def _unerased(database: sqlite3.Connection) -> list[int]:
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'unerased'").fetchone():
        return []
    return [mark for (mark,) in database.execute("SELECT request FROM unerased")]
