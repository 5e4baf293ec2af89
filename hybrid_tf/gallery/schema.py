"""A gallery's tables, their checksums, and the way from format 1 to them."""

import sqlite3
import zlib
from collections.abc import Iterator
from typing import Any

from hybrid_tf.faces.settings import ALIGNMENT_VERSION
from hybrid_tf.people.collection import person_key

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"HyTF")

# The columns that each row's checksum covers. SQLite itself does not notice a changed value.
COLUMNS = {
    # `revision` and `erasures` tell a reader whether what it holds is stale.
    "state": "revision, erasures, people, keeps_pictures, alignment, model_checksum",
    "members": "number, key, name, id, photos, revision",
    "photos": "id, member, hash, source, enrolled, quality, face_checksum",
}
_TABLES = (
    f"TABLE state ({COLUMNS['state']}, checksum)",
    # `looks` is worked out from the member's templates, and is NULL until that has been done.
    "TABLE members (number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT, name TEXT, id TEXT UNIQUE, photos, "
    "revision, checksum, looks BLOB)",
    "TABLE photos (id INTEGER PRIMARY KEY AUTOINCREMENT, member INTEGER REFERENCES members ON DELETE "
    "CASCADE, hash BLOB, source, enrolled, quality REAL, face_checksum, checksum, UNIQUE (member, hash))",
    "TABLE faces (photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, template, picture)",
    "INDEX members_by_key ON members (key)",
    "INDEX members_by_revision ON members (revision)",
)
_MODEL_CHECKSUM = "(SELECT crc(fingerprint, name, source) FROM model)"
# Format 1, in the shape of those tables. It is read through these, and upgraded by copying them.
_VIEWS_OF_FORMAT_1 = {
    "state": f"SELECT revision, erasures, (SELECT count(*) FROM people) AS people, 0 AS keeps_pictures, "
    f"0 AS alignment, {_MODEL_CHECKSUM} AS model_checksum FROM counters",
    "members": "SELECT id AS number, key_of(name, key) AS key, name, NULL AS id, "
    "(SELECT count(*) FROM templates WHERE person = people.id) AS photos, revision FROM people",
    "photos": "SELECT rowid AS id, person AS member, photo AS hash, '' AS source, NULL AS enrolled, quality, "
    "crc(template, NULL) AS face_checksum FROM templates",
    "faces": "SELECT rowid AS photo, template, NULL AS picture FROM templates",
}
# Their indexes are checked when a file is opened. The faces are too large for that.
_SMALL_TABLES = {1: ("people", "templates"), 2: ("members", "photos")}


def crc(*values: Any) -> int:
    checksum = 0
    for value in values:
        checksum = zlib.crc32(value if isinstance(value, bytes) else ascii(value).encode(), checksum)
    return checksum


def require(is_sound: object) -> None:
    if not is_sound:
        raise sqlite3.DatabaseError("a row is damaged")


def rows(database: sqlite3.Connection, table: str, rest: str = "", *values: Any) -> Iterator[tuple[Any, ...]]:
    """The COLUMNS of the rows that the `rest` of the query picks, checked."""
    for *row, checksum in database.execute(f"SELECT {COLUMNS[table]}, checksum FROM {table} {rest}", values):
        require(crc(*row) == checksum)
        yield tuple(row)


def seal(database: sqlite3.Connection, table: str, rest: str = "", *values: Any) -> None:
    database.execute(f"UPDATE {table} SET checksum = crc({COLUMNS[table]}) {rest}", values)


def prepare(database: sqlite3.Connection, version: int) -> None:
    """Gives a connection the functions, and for format 1 the views, that the queries need."""
    database.create_function("crc", -1, crc)
    database.create_function("key_of", 2, _key_of)
    for table, query in _VIEWS_OF_FORMAT_1.items() if version == 1 else ():
        checksum = f", crc({COLUMNS[table]}) AS checksum" if table in COLUMNS else ""
        looks = ", NULL AS looks" if table == "members" else ""
        database.execute(f"CREATE TEMP VIEW {table} AS SELECT *{checksum}{looks} FROM ({query})")


def _key_of(name: str, stored: str) -> str:
    """Format 1 has no checksums, but it holds each name twice."""
    require(person_key(stored) == (key := person_key(name)))
    return key


def check(database: sqlite3.Connection, version: int) -> None:
    for table in _SMALL_TABLES[version]:
        require(database.execute(f"PRAGMA main.integrity_check({table})").fetchall() == [("ok",)])
    [(*_, model_checksum)] = rows(database, "state")
    require((model_checksum,) == database.execute(f"SELECT {_MODEL_CHECKSUM}").fetchone())


def create(database: sqlite3.Connection, model: tuple[str, str, bytes | None], keeps_pictures: bool) -> None:
    database.execute("CREATE TABLE model (fingerprint TEXT, name TEXT, source BLOB)")
    database.execute("INSERT INTO model VALUES (?, ?, ?)", model)
    _create_tables(database)
    state = f"INSERT INTO state VALUES (0, 0, 0, ?, {ALIGNMENT_VERSION}, {_MODEL_CHECKSUM}, NULL)"
    database.execute(state, (int(keeps_pictures),))
    seal(database, "state")


def upgrade(database: sqlite3.Connection) -> None:
    _create_tables(database)
    for table in _VIEWS_OF_FORMAT_1:
        database.execute(f"INSERT INTO main.{table} SELECT * FROM temp.{table}")
        database.execute(f"DROP VIEW temp.{table}")
    for table in ("templates", "people", "counters"):
        database.execute(f"DROP TABLE {table}")


def _create_tables(database: sqlite3.Connection) -> None:
    for each in _TABLES:
        database.execute(f"CREATE {each.replace(' ', ' main.', 1)}")
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
