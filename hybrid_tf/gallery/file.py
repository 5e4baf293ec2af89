"""A gallery's people and photos, read and changed without its model. Every call is one transaction."""

import itertools
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from hybrid_tf.errors import HybridTFError, NameTakenError, NotEnrolledError
from hybrid_tf.faces import cache_files
from hybrid_tf.gallery.database import Database
from hybrid_tf.gallery.names import Who, checked_name
from hybrid_tf.gallery.pictures import PICTURE_START
from hybrid_tf.gallery.schema import COLUMNS, crc, require, rows, seal
from hybrid_tf.inference.template import Template
from hybrid_tf.people.collection import person_key
from hybrid_tf.verdict import EnrolledPhoto, Person

# No rowid is larger, and SQLite refuses a larger number.
_MAX_ID = 2**63 - 1


class Member(NamedTuple):
    """A row of the table of people."""

    number: int
    key: str
    name: str
    id: str | None
    photos: int
    revision: int

    @property
    def who(self) -> Who:
        return Who(self.name, self.id)


class StoredPhoto(NamedTuple):
    """`hash` is of the photo's content. `picture` is as `pictures.py` packs it."""

    hash: bytes
    source: str
    enrolled: str | None
    template: Template
    picture: bytes | None
    id: int | None = None


class Counters(NamedTuple):
    revision: int = 0
    erasures: int = 0
    outside_changes: int = 0
    people: int = 0


class GalleryFile(Database):
    """
    Attributes:
        adopt: What each template passes through as it is read.
        has_guest: Whether another model than its own is using it. The stored looks are not that one's.
    """

    adopt: Callable[[Template], Template] = staticmethod(lambda template: template)
    has_guest = False

    def _adopted(self, photos: list[StoredPhoto]) -> list[StoredPhoto]:
        return [each._replace(template=self.adopt(each.template)) for each in photos]

    @property
    def keeps_pictures(self) -> bool:
        with self.transaction() as database:
            return bool(next(rows(database, "state"))[3])

    def keep_pictures(self, wanted: bool) -> None:
        """Of the photos that are enrolled from now on."""
        if wanted != self.keeps_pictures:
            with self.transaction(writes=True) as database:
                database.execute("UPDATE state SET keeps_pictures = ?", (int(wanted),))
                seal(database, "state")

    def members(self) -> list[Member]:
        """In the order of their names."""
        with self.transaction() as database:
            members = _members(database, "ORDER BY key, id")
            require(len(members) == self._counters(database).people)
        return members

    def people(self) -> list[Person]:
        return [Person(each.name, each.id, each.photos) for each in self.members()]

    def called(self, who: Who) -> list[Member]:
        with self.transaction() as database:
            return _called(database, who)

    def member(self, who: Who) -> Member:
        with self.transaction() as database:
            return _enrolled(database, who)

    def member_to_enroll(self, who: Who) -> Member | None:
        with self.transaction() as database:
            return _found(database, who)

    def has_photo(self, member: Member, photo: bytes) -> bool:
        with self.transaction() as database:
            query = "SELECT 1 FROM photos WHERE member = ? AND hash = ?"
            return bool(database.execute(query, (member.number, photo)).fetchone())

    def stored_photos(self, number: int, clearest: int | None = None) -> list[StoredPhoto]:
        """All of a member's, or so many of the `clearest`. One who has just been forgotten has none."""
        with self.transaction() as database:
            query = "WHERE member = ? ORDER BY quality DESC, id LIMIT ?"
            photos = _photos(database, query, number, clearest) if clearest else _photos_of(database, number)
        return self._adopted(photos)

    def photos(self, who: Who) -> list[EnrolledPhoto]:
        with self.transaction() as database:
            return [
                EnrolledPhoto(
                    x.id or 0,
                    x.source,
                    datetime.fromisoformat(x.enrolled) if x.enrolled else None,
                    x.template.quality,
                    x.picture and x.picture[PICTURE_START:],
                )
                for x in _photos_of(database, _enrolled(database, who).number)
            ]

    def templates(
        self, wanted: Iterable[tuple[int, Sequence[int]]]
    ) -> list[tuple[Member, list[Template]] | None]:
        """For each member's number and some of their photos' ids. None where any has just been removed."""
        found = []
        with self.transaction() as database:
            for number, ids in wanted:
                member, rest = _members(database, "WHERE number = ?", number), "WHERE id = ? AND member = ?"
                templates = [
                    self.adopt(x.template) for each in ids for x in _photos(database, rest, each, number)
                ]
                found.append((member[0], templates) if member and len(templates) == len(ids) else None)
        return found

    def add(self, who: Who, photos: Sequence[StoredPhoto], is_new: bool = False) -> dict[bytes, int]:
        """Returns the ids of those that were new, by their hashes. With `is_new`, no namesake gets them."""
        ids = {}
        with self.transaction(writes=True) as database:
            if member := None if is_new else _found(database, who):
                number: int | None = member.number
            else:
                insert = "INSERT INTO members (key, name, id) VALUES (?, ?, ?)"
                number = database.execute(insert, (person_key(who.name), *who)).lastrowid
            for photo in photos:
                face = photo.template.to_bytes(), photo.picture
                row = photo.id, number, *photo[:3], photo.template.quality, crc(*face)
                added = database.execute(
                    "INSERT OR IGNORE INTO photos VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", row
                )
                if added.rowcount and added.lastrowid:
                    ids[photo.hash] = added.lastrowid
                    database.execute("INSERT INTO faces VALUES (?, ?, ?)", (added.lastrowid, *face))
                    seal(database, "photos", "WHERE id = ?", added.lastrowid)
            _record_change(database, [number], people_added=not member)
        return ids

    def forget(self, names: Sequence[str], ids: Sequence[str]) -> list[Member]:
        """All of them or, where one is not enrolled, none. An id beside a name says which is meant."""
        if names and ids and len(names) != len(ids):
            raise HybridTFError("give names, or ids, or one id for each name; nobody was forgotten")
        people = [Who(name or "", given_id) for name, given_id in itertools.zip_longest(names, ids)]
        if self.resume_erasing("people", people):
            return []
        with self.erasing("people", people) as database:
            members = [_enrolled(database, who, ", so nobody was forgotten") for who in people]
            numbers = {member.number for member in members}
            database.executemany("DELETE FROM photos WHERE member = ?", zip(numbers))
            _record_change(database, numbers)
            # Any cached face may be theirs, and no model recognises them all. This comes before the commit,
            # so that a call that fails here can be repeated.
            if members:
                cache_files.erase_all()
        return members

    def forget_photos(self, ids: Iterable[int | str]) -> list[Member]:
        """All of them or none. Returns those whose last photo went, who are forgotten too."""
        photos = sorted(set(ids), key=str)
        if self.resume_erasing("photos", *map(str, photos)):
            return []
        with self.erasing("photos", *map(str, photos)) as database:
            numbers, hashes = set(), set()
            for each in photos:
                is_number = str(each).isascii() and str(each).isdecimal() and int(each) <= _MAX_ID
                if not (row := is_number and next(rows(database, "photos", "WHERE id = ?", int(each)), None)):
                    raise NotEnrolledError(
                        f"photo {each!r}: is not enrolled, so none was forgotten; "
                        "list the person's photos to see their ids"
                    )
                numbers.add(row[1])
                hashes.add(row[2])
                database.execute("DELETE FROM photos WHERE id = ?", row[:1])
            owners = [
                member for number in numbers for member in _members(database, "WHERE number = ?", number)
            ]
            _record_change(database, numbers)
            emptied = [x for x in owners if not _members(database, "WHERE number = ?", x.number)]
            if emptied:
                cache_files.erase_all()
            else:
                cache_files.erase_photos(hashes)
        return emptied

    def rename(self, who: Who, name: str, merge: bool, into: str | None = None) -> Member | None:
        """Returns whom they were merged with, if anyone. `into` is that person's id."""
        with self.erasing() as database:
            old, target = _enrolled(database, who), Who(name := checked_name(name), into)
            if merge and (into is not None or person_key(name) != old.key):
                new = _enrolled(database, target) if into is not None else _found(database, target)
            else:
                rest = "WHERE key = ? AND id IS NULL AND ? IS NULL AND number != ?"
                new = next(iter(_members(database, rest, person_key(name), old.id, old.number)), None)
            if new and not merge:
                raise NameTakenError(
                    f"{new.name}: is enrolled already; choose another name, or merge (--merge, merge=True)"
                )
            if new and new != old:
                _merge(database, old, new)
            else:
                query = "UPDATE members SET key = ?, name = ? WHERE number = ?"
                database.execute(query, (person_key(name), name, old.number))
            _record_change(database, [old.number, *([new.number] if new else [])])
        return None if new == old else new

    def read_changes(
        self,
        known: Counters,
        restart: Callable[[], None],
        take: Callable[[Member, bytes | list[StoredPhoto]], None],
    ) -> Counters:
        """Gives `take` those who changed, or all after calling `restart`, with their looks or else photos."""
        with self.transaction() as database:
            now, since = self._counters(database), known.revision
            if now[1:3] != known[1:3] or now.revision < since:
                restart()
                since = 0
            query = f"SELECT {COLUMNS['members']}, checksum, looks FROM members WHERE revision > ?"
            for *row, checksum, looks in database.execute(query, (since,)) if now.revision != since else ():
                require(
                    crc(*row) == checksum and (not looks or looks[:4] == _signed(checksum, looks[4:])[:4])
                )
                if looks and not self.has_guest:
                    take(Member(*row), looks[4:])
                else:
                    take(Member(*row), _photos_of(database, row[0]))
        return now

    def store_looks(self, looks: Mapping[Member, bytes]) -> None:
        """Passes over anyone who has changed since."""
        if self.has_guest:
            return
        with self.transaction(writes=True) as database:
            query = "UPDATE members SET looks = ? WHERE number = ? AND checksum = ?"
            database.executemany(
                query, ((_signed(crc(*x), blob), x.number, crc(*x)) for x, blob in looks.items())
            )

    def _counters(self, database: sqlite3.Connection) -> Counters:
        [(revision, erasures, people, *_)] = rows(database, "state")
        return Counters(revision, erasures, self.outside_changes, people)


def _signed(member_checksum: int, looks: bytes) -> bytes:
    return crc(member_checksum, looks).to_bytes(4) + looks


def _members(database: sqlite3.Connection, rest: str, *values: object) -> list[Member]:
    return list(map(Member._make, rows(database, "members", rest, *values)))


def _storable(text: object) -> str:
    return str(text).encode(errors="replace").decode()


def _called(database: sqlite3.Connection, who: Who) -> list[Member]:
    if who.id is not None:
        members = _members(database, "WHERE id = ?", given := _storable(who.id))
        if members or not given.isdecimal():
            return members
        # An earlier release stored a manifest's 17.0 as it stood.
        return _members(database, "WHERE id = ?", f"{given}.0")
    return _members(database, "WHERE key = ?", person_key(_storable(who.name)))


def _found(database: sqlite3.Connection, who: Who) -> Member | None:
    """Among namesakes, a name alone means the one who has no id."""
    namesakes = _called(database, who)
    # An earlier release kept names apart that differ in invisible characters.
    meant = sorted((x for x in namesakes if x.id is None), key=lambda x: x.name != who.name)[:1] or namesakes
    if len(meant) > 1:
        ids = ", ".join(str(each.id) for each in meant[:5])
        raise HybridTFError(f"{who}: is the name of {len(meant)} people; give the id of one, among {ids}")
    return next(iter(meant), None)


def _enrolled(database: sqlite3.Connection, who: Who, consequence: str = "") -> Member:
    if not (member := _found(database, who)):
        raise NotEnrolledError(f"{who}: is not enrolled{consequence}; check the list of people")
    if who.name and person_key(_storable(who.name)) != member.key:
        raise NotEnrolledError(f"{who}: that id is {member.name}'s{consequence}; check the name and the id")
    return member


def _photos_of(database: sqlite3.Connection, number: int) -> list[StoredPhoto]:
    photos = _photos(database, "WHERE member = ? ORDER BY id", number)
    require(len(photos) == sum(each.photos for each in _members(database, "WHERE number = ?", number)))
    return photos


def _photos(database: sqlite3.Connection, rest: str, *values: object) -> list[StoredPhoto]:
    photos = []
    for photo, _, content_hash, source, enrolled, _, checksum in list(
        rows(database, "photos", rest, *values)
    ):
        [face] = database.execute("SELECT template, picture FROM faces WHERE photo = ?", (photo,))
        require(crc(*face) == checksum)
        photos.append(
            StoredPhoto(content_hash, source, enrolled, Template.from_bytes(face[0]), face[1], photo)
        )
    return photos


def _merge(database: sqlite3.Connection, old: Member, new: Member) -> None:
    """A photo that both have is kept once. The merged person keeps an id if either had one."""
    # Checked first, or damage would be sealed.
    list(rows(database, "photos", "WHERE member IN (?, ?)", old.number, new.number))
    database.execute("UPDATE OR IGNORE photos SET member = ? WHERE member = ?", (new.number, old.number))
    database.execute("DELETE FROM photos WHERE member = ?", (old.number,))
    seal(database, "photos", "WHERE member = ?", new.number)
    database.execute("UPDATE members SET id = NULL WHERE number = ?", (old.number,))
    database.execute("UPDATE members SET id = coalesce(id, ?) WHERE number = ?", (old.id, new.number))


def _record_change(
    database: sqlite3.Connection, numbers: Iterable[int | None], people_added: int = 0
) -> None:
    """Counts these members' photos again, and removes any who has none."""
    [(revision, erasures, people, *_)] = rows(database, "state")
    removed = 0
    for number in numbers:
        counted = "photos = (SELECT count(*) FROM photos WHERE member = number)"
        query = f"UPDATE members SET {counted}, revision = ?, looks = NULL WHERE number = ?"
        database.execute(query, (revision + 1, number))
        seal(database, "members", "WHERE number = ?", number)
        removed += database.execute("DELETE FROM members WHERE number = ? AND NOT photos", (number,)).rowcount
    counters = revision + 1, erasures + removed, people + people_added - removed
    database.execute("UPDATE state SET revision = ?, erasures = ?, people = ?", counters)
    seal(database, "state")
