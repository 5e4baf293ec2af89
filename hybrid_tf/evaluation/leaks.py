"""Finding the people and photos that a model has already seen."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hybrid_tf.faces.photos import photo_hash
from hybrid_tf.people.collection import Collection
from hybrid_tf.presets.seen import Seen


def seen_people(collection: Collection, seen: Sequence[Seen]) -> set[str]:
    """A person is known by name, or by any one photo's bytes."""
    hashes: dict[str, list[str]] = {}
    for photo in collection.photos:
        hashes.setdefault(photo.person, []).append(collection.hashes.get(photo.name, ""))
    by_photo = {person for person in hashes for record in seen if any(map(record.has_photo, hashes[person]))}
    return by_photo | _known_names(hashes, seen)


def seen_photos(photos: Iterable[Path], seen: Sequence[Seen]) -> set[Path]:
    """For a pair list: a photo is known by its bytes, and its person by the name of its folder."""
    hashes = dict.fromkeys(photos, "")
    by_folder: dict[str, list[str]] = {}
    for photo in hashes:
        with contextlib.suppress(OSError, ValueError):  # Scoring reports it, and counts its pair as wrong.
            hashes[photo] = photo_hash(photo)
        by_folder.setdefault(photo.absolute().parent.name, []).append(hashes[photo])
    names = _known_names(by_folder, seen)
    return {
        photo
        for photo, sha256 in hashes.items()
        if photo.absolute().parent.name in names or any(record.has_photo(sha256) for record in seen)
    }


def _known_names(hashes: Mapping[str, Sequence[str]], seen: Sequence[Seen]) -> set[str]:
    """A name with a digit, such as 1 or s07, means someone only within its collection.

    This is taken to be that collection where most people with such a known name also have a known photo.
    """
    known = set()
    for record in seen:
        matches = set(filter(record.has_person, hashes))
        numbered = {name for name in matches if any(map(str.isdigit, name))}
        confirmed = sum(any(map(record.has_photo, hashes[name])) for name in numbered)
        known |= matches if 2 * confirmed > len(numbered) else matches - numbered
    return known
