"""Photos labelled with their people, and those of them that cannot be used."""

import functools
import hashlib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.photos import photo_hash
from hybrid_tf.people.tables import csv_line

DEFAULT_MAX_REJECTED = 0.2
REJECTS_FILE = "rejects.csv"


# They come with text that is copied from a page. The joiners stay, because some scripts spell with them.
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff"))


def visible(name: str) -> str:
    return unicodedata.normalize("NFC", name.translate(_INVISIBLE))


def person_key(name: str) -> str:
    """One for spellings that differ in letter case, underscores, apostrophes or how accents are stored."""
    plain = visible(name).replace("_", " ").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(plain.casefold().split())


@dataclass(frozen=True, slots=True)
class LabelledPhoto:
    """`name` is its path within its collection. Without a `box`, its face has to be searched for.

    `person` is one person's alone. Someone with an `id` may share their `given_name` with others.
    """

    path: str
    name: str
    person: str
    box: tuple[float, float, float, float] | None = None
    fold: int = 0
    id: str | None = None
    given_name: str | None = None


class Reject(NamedTuple):
    """`kind` is "unusable", "duplicate" or "excluded". Only the first counts against a job."""

    name: str
    reason: str
    kind: str = "unusable"


def rejects_table(rejects: Iterable[Reject]) -> str:
    return "".join(f"{csv_line(row)}\n" for row in (Reject._fields, *sorted(rejects)))


def check_rejected_share(unusable: Sequence[Reject], total: int, most: float, place: object) -> None:
    if len(unusable) > most * total:
        first = min(unusable)
        raise HybridTFError(
            f"{place}: {len(unusable):,} of {total:,} cannot be used, which is over {100 * most:g}% "
            f"(such as {first.name}: {first.reason}); mend them, or raise --most-rejected"
        )


@dataclass(frozen=True)
class Collection:
    """
    Attributes:
        kind: "folders", "manifest" or "celeba".
        strays: How many files are no photos.
        people: Everyone whom the source names, even with no usable photo, in any of their spellings.
        excluded: The photos of people who were left out on request.
        notes: What the user must be told of how the source was read.
    """

    source: Path
    kind: str
    photos: tuple[LabelledPhoto, ...]
    rejects: tuple[Reject, ...] = ()
    strays: int = 0
    people: frozenset[str] = frozenset()
    excluded: tuple[LabelledPhoto, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, source: Path, kind: str, entries: Iterable[LabelledPhoto | Reject], people: Iterable[str] = ()
    ) -> "Collection":
        """Orders the photos by name, and gives each person one spelling. `people` may have no photo."""
        photos, rejects = [], []
        spellings: dict[str, str] = {}
        for entry in entries:
            if (printable := entry.name.encode(errors="replace").decode()) != entry.name:
                rejects.append(Reject(printable, "its name is not UTF-8; rename it"))
            elif isinstance(entry, Reject):
                rejects.append(entry)
            else:
                person = unicodedata.normalize("NFC", entry.person)
                photos.append(replace(entry, person=spellings.setdefault(person_key(person), person)))
        photos.sort(key=lambda photo: photo.name)
        named = frozenset(filter(person_key, (*people, *spellings.values())))
        return cls(source, kind, tuple(photos), tuple(rejects), people=named)

    @functools.cached_property
    def hashes(self) -> dict[str, str]:
        """By name, of the photos that can be read."""
        return _hashes(self.photos)

    @property
    def fingerprint(self) -> str:
        """Changes when any photo or label does."""
        labels = [(each.name, each.person, each.box, self.hashes.get(each.name)) for each in self.photos]
        return hashlib.sha256(repr((labels, self.rejects)).encode()).hexdigest()

    def distinct(self) -> tuple[list[LabelledPhoto], list[Reject]]:
        """Keeps one of a person's identical files. Of a file that several people have, it keeps none."""
        copies: dict[str, list[LabelledPhoto]] = {}
        for photo in self.photos:
            copies.setdefault(self.hashes.get(photo.name, photo.name), []).append(photo)
        # An excluded person's file must not come back under another name.
        excluded_hashes = _hashes(self.excluded)
        excluded = {excluded_hashes.get(photo.name): photo for photo in self.excluded}
        kept, duplicates = [], []
        for sha256, (first, *others) in copies.items():
            rivals = (other for other in others if other.person != first.person)
            if rival := next(rivals, excluded.get(sha256)):
                reason = f"one file is both {first.person}'s {first.name} and {rival.person}'s {rival.name}"
                duplicates += [Reject(photo.name, reason, "duplicate") for photo in (first, *others)]
            else:
                kept.append(first)
                duplicates += [Reject(other.name, f"a copy of {first.name}", "duplicate") for other in others]
        return kept, duplicates


def _hashes(photos: Iterable[LabelledPhoto]) -> dict[str, str]:
    hashes = {}
    for photo in photos:
        try:
            hashes[photo.name] = photo_hash(Path(photo.path))
        except (OSError, ValueError):
            continue  # Whoever goes on to read the photo reports it.
    return hashes
