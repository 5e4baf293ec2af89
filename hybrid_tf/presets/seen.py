"""The record of which people and photos a model has seen."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from hybrid_tf.people.collection import person_key

# 64 bits of SHA-256: collisions stay negligible at millions of photos.
_HASH_DIGITS = 16


def _name_hash(name: str) -> str:
    return hashlib.sha256(person_key(name).encode()).hexdigest()[:_HASH_DIGITS]


@dataclass(frozen=True)
class Seen:
    """Hashes of the names and photos, from one collection, that went into a model or its thresholds.

    `overlap_unchecked` marks people without names, whom no hash can find in another collection.
    """

    collection: str
    people: frozenset[str]
    photos: frozenset[str]
    overlap_unchecked: bool = False

    @classmethod
    def of(
        cls, collection: str, names: Iterable[str], photo_hashes: Iterable[str], others_excluded: bool = False
    ) -> "Seen":
        photos = frozenset(sha256[:_HASH_DIGITS] for sha256 in photo_hashes)
        return cls(
            collection,
            frozenset(map(_name_hash, names)),
            photos,
            collection == "celeba" and not others_excluded,
        )

    def has_person(self, name: str) -> bool:
        """Letter case, and underscores for spaces, make no difference."""
        return _name_hash(name) in self.people

    def has_photo(self, sha256: str) -> bool:
        return sha256[:_HASH_DIGITS] in self.photos


# Stands for training pairs that did not say whom they show.
UNKNOWN_PEOPLE = Seen("unknown", frozenset(), frozenset(), overlap_unchecked=True)


def seen_in(training: object, validation: object = None) -> tuple[Seen, ...]:
    """Whom the data given to a `fit` show. `pairs_dataset` and `faces_dataset` mark theirs."""
    datasets = [training] if validation is None else [training, validation]
    return tuple(seen for each in datasets for seen in getattr(each, "seen", [UNKNOWN_PEOPLE]))
