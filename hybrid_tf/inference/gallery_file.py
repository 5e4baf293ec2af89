"""A gallery's SQLite file. Every call is one transaction, so a kill leaves whole people or none."""

import sqlite3
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np

from hybrid_tf.data.collection import person_key
from hybrid_tf.errors import GalleryError, HybridTFError, NotEnrolledError, TemplateError
from hybrid_tf.inference.template import Template

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"HyTF")
MAX_NAME_LENGTH = 200
# They come with text that is copied from a page. The joiners stay, because some scripts spell with them.
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff"))
# Letters and symbols that draw nothing.
_BLANK = "\u115f\u1160\u2800\u3164\uffa0_"
_WAIT_SECONDS = 60
_ROWS_PER_CHUNK = 4_096
_TABLES = (
    "model (fingerprint TEXT, name TEXT, source BLOB)",
    # How often someone was enrolled, and forgotten. They tell a reader whether what it holds is stale.
    "counters (revision INTEGER, erasures INTEGER)",
    "people (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, name TEXT, revision INTEGER, "
    "vector BLOB)",
    "templates (person INTEGER REFERENCES people ON DELETE CASCADE, photo BLOB, quality REAL, template BLOB, "
    "UNIQUE (person, photo))",
)


class ModelRecord(NamedTuple):
    """`source` is the preset or folder that it was loaded from, if any."""

    fingerprint: str
    name: str
    source: str | None


class Counters(NamedTuple):
    """`outside_changes` are those of other programs. Any of them may have replaced the whole file."""

    revision: int
    erasures: int
    outside_changes: int = 0


class Person(NamedTuple):
    """`vector` pools all their photos. `templates` are some or all, the clearest first, by photo hash."""

    name: str
    vector: np.ndarray
    templates: dict[bytes, Template]


def checked_name(name: object) -> str:
    """A person's name as it is stored."""
    if not (
        isinstance(name, str) and any(unicodedata.category(x)[0] in "LNPS" and x not in _BLANK for x in name)
    ):
        raise HybridTFError(f"name {name!r}: is empty, or not text; give the person's name")
    if len(name) > MAX_NAME_LENGTH or any(unicodedata.category(x) in ("Cc", "Cs", "Zl", "Zp") for x in name):
        raise HybridTFError(
            f"name {name[:MAX_NAME_LENGTH]!r}: give up to {MAX_NAME_LENGTH} characters on one line"
        )
    return unicodedata.normalize("NFC", name.translate(_INVISIBLE)).strip()


def sqlite_address(path: PurePath) -> str:
    """SQLite takes no host in a URI, so a Windows share's server goes into the path."""
    uri = path.as_uri()
    return f"{uri if uri.startswith('file:///') else uri.replace('//', '////', 1)}?mode=rw"


class GalleryFile:
    """Threads may share it. Given a `model`, it creates the file where there is none.

    Attributes:
        model: The model whose templates it holds.
    """

    def __init__(self, path: Path, model: ModelRecord | None = None) -> None:
        self.path, self._address = path, sqlite_address(path.absolute())
        # SQLite's own waiting is by sleeping, and is not fair.
        self._writer = threading.Lock()
        self._fingerprint: str | None = None
        self._last_seen, self._outside_changes = tuple[int, ...](), 0
        if model and not path.exists():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode=0o600)
            except OSError as error:
                raise GalleryError(
                    f"{path}: cannot be created ({error.strerror}); choose a folder that you may write to"
                ) from None
        if path.is_dir():
            raise self._not_a_gallery()
        if not path.is_file():
            raise GalleryError(f"{path}: no such gallery; check the path, or create it with hybrid-tf enroll")
        with self._transaction() as database:
            is_blank = not database.execute("SELECT 1 FROM sqlite_master").fetchone()
        if model and is_blank:
            self._create(model)
        with self._transaction() as database:
            [kind], [version] = (
                database.execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
            )
            if kind != _APPLICATION_ID:
                raise self._not_a_gallery()
            if version > FORMAT_VERSION:
                raise GalleryError(f"{path}: has the newer format {version}; upgrade hybrid-tf")
            fingerprint, name, source = database.execute("SELECT * FROM model").fetchone()
        self.model = ModelRecord(fingerprint, name, source and source.decode(errors="surrogateescape"))
        self._fingerprint = fingerprint

    def _not_a_gallery(self) -> GalleryError:
        return GalleryError(f"{self.path}: not a gallery; give the gallery's file first, such as club.db")

    def _create(self, model: ModelRecord) -> None:
        self.path.chmod(0o600)
        with self._transaction(writes=True) as database:
            if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                return  # Another process was first.
            for table in _TABLES:
                database.execute(f"CREATE TABLE {table}")
            database.execute("CREATE INDEX people_by_revision ON people (revision)")
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            source = model.source and model.source.encode(errors="surrogateescape")
            database.execute("INSERT INTO model VALUES (?, ?, ?)", (model.fingerprint, model.name, source))
            database.execute("INSERT INTO counters VALUES (0, 0)")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(
                sqlite3.connect(self._address, _WAIT_SECONDS, isolation_level=None, uri=True)
            ) as each:
                each.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
                yield each
        except (sqlite3.Error, TemplateError) as error:
            code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
            if code == "SQLITE_NOTADB":
                raise self._not_a_gallery() from None
            if code == "SQLITE_CORRUPT":
                raise GalleryError(f"{self.path}: damaged; restore it, or enroll into a new file") from None
            raise GalleryError(
                f"{self.path}: cannot be used ({error}); check the disk and the file's permissions. "
                "Nobody who was enrolled is lost"
            ) from None

    @contextmanager
    def _transaction(self, writes: bool = False) -> Iterator[sqlite3.Connection]:
        with self._writer if writes else threading.Lock(), self._connection() as database:
            database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            if self._fingerprint:
                self._check_file(database)
            yield database
            database.execute("COMMIT")
            if writes:
                self._last_seen = self._stamp()

    def _check_file(self, database: sqlite3.Connection) -> None:
        if database.execute("SELECT fingerprint FROM model").fetchone() != (self._fingerprint,):
            raise GalleryError(f"{self.path}: was replaced by another model's gallery; open it again")
        if (stamp := self._stamp()) != self._last_seen:
            self._last_seen, self._outside_changes = stamp, self._outside_changes + 1

    def _stamp(self) -> tuple[int, ...]:
        try:
            status = self.path.stat()
        except OSError:  # It is being replaced.
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def people(self) -> dict[str, int]:
        """Everyone's number of photos, by name."""
        query = "SELECT name, (SELECT count(*) FROM templates WHERE person = id) FROM people ORDER BY key"
        with self._transaction() as database:
            return dict(database.execute(query))

    def has_photo(self, name: str, photo: bytes) -> bool:
        query = "SELECT 1 FROM people JOIN templates ON person = id WHERE key = ? AND photo = ?"
        with self._transaction() as database:
            return bool(database.execute(query, (person_key(name), photo)).fetchone())

    def person(self, name: str) -> Person | None:
        with self._transaction() as database:
            row = database.execute("SELECT id FROM people WHERE key = ?", (person_key(name),)).fetchone()
            return row and _person(database, row[0], -1)

    def people_numbered(self, numbers: Iterable[int], most_templates: int) -> list[Person]:
        """Leaves out any who has just been forgotten."""
        with self._transaction() as database:
            return list(filter(None, (_person(database, number, most_templates) for number in numbers)))

    def add(
        self, name: str, templates: dict[bytes, Template], pool: Callable[[Sequence[Template]], np.ndarray]
    ) -> None:
        """`pool` makes the person's vector from all their templates."""
        with self._transaction(writes=True) as database:
            key = person_key(name)
            database.execute("INSERT OR IGNORE INTO people VALUES (NULL, ?, ?, 0, x'')", (key, name))
            [number] = database.execute("SELECT id FROM people WHERE key = ?", (key,)).fetchone()
            rows = [(number, photo, each.quality, each.to_bytes()) for photo, each in templates.items()]
            database.executemany("INSERT OR IGNORE INTO templates VALUES (?, ?, ?, ?)", rows)
            vector = pool(list(_templates(database, number, -1).values())).astype("<f4").tobytes()
            database.execute("UPDATE counters SET revision = revision + 1")
            database.execute(
                "UPDATE people SET vector = ?, revision = (SELECT revision FROM counters) WHERE id = ?",
                (vector, number),
            )

    def forget(self, names: Sequence[str]) -> None:
        """Forgets all of them or, where one is not enrolled, none."""
        with self._transaction(writes=True) as database:
            for key, name in {_key_to_forget(database, name): name for name in names}.items():
                if not database.execute("DELETE FROM people WHERE key = ?", (key,)).rowcount:
                    raise NotEnrolledError(
                        f"{name}: is not enrolled, so nobody was forgotten; check the list of people"
                    )
            database.execute("UPDATE counters SET erasures = erasures + 1")
        # Deleting overwrote their rows, but not the old copies that SQLite leaves when it moves a row.
        try:
            with self._writer, self._connection() as database:
                database.execute("VACUUM")
        except GalleryError:
            raise GalleryError(
                f"{self.path}: they are forgotten, but the file could not be rewritten, and may keep traces "
                "of them until someone else is forgotten; make room on the disk"
            ) from None

    def read_changes(
        self, known: Counters, take: Callable[[np.ndarray, np.ndarray], None], restart: Callable[[], None]
    ) -> Counters:
        """Gives `take` the numbers and vectors of those who changed, or of all after calling `restart`."""
        with self._transaction() as database:
            revision, erasures = database.execute("SELECT * FROM counters").fetchone()
            now, since = Counters(revision, erasures, self._outside_changes), known.revision
            if now[1:] != known[1:] or now.revision < since:
                restart()
                since = 0
            rows = database.execute("SELECT id, vector FROM people WHERE revision > ?", (since,))
            while chunk := rows.fetchmany(_ROWS_PER_CHUNK):
                numbers, vectors = zip(*chunk, strict=True)
                joined = np.frombuffer(b"".join(vectors), "<f4")
                take(np.array(numbers), joined.reshape(len(numbers), len(joined) // len(numbers)))
        return now


def _key_to_forget(database: sqlite3.Connection, name: str) -> str:
    """An earlier release stored names with their invisible characters."""
    as_given = person_key(name) if isinstance(name, str) else ""
    query = "SELECT 1 FROM people WHERE key = ?"
    is_stored = database.execute(query, (as_given.encode(errors="replace").decode(),)).fetchone()
    return as_given if is_stored else person_key(checked_name(name))


def _person(database: sqlite3.Connection, number: int, most_templates: int) -> Person | None:
    row = database.execute("SELECT name, vector FROM people WHERE id = ?", (number,)).fetchone()
    return row and Person(row[0], np.frombuffer(row[1], "<f4"), _templates(database, number, most_templates))


def _templates(database: sqlite3.Connection, person: int, most: int) -> dict[bytes, Template]:
    query = "SELECT photo, template FROM templates WHERE person = ? ORDER BY quality DESC, rowid LIMIT ?"
    return {photo: Template.from_bytes(stored) for photo, stored in database.execute(query, (person, most))}
