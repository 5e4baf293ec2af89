"""A gallery's looks in memory, as one matrix, to find the few that a face is most like."""

import math
import threading
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hybrid_tf.gallery.file import Counters, GalleryFile, Member, StoredPhoto
from hybrid_tf.gallery.looks import PHOTOS_FOR_CONVNETS, looks_of, shown
from hybrid_tf.gallery.own_people import PEOPLE_SAMPLED, OwnScores
from hybrid_tf.inference.engine import Engine, shortlist
from hybrid_tf.inference.template import Template

# A look's person, and its stand-ins.
Candidate = tuple[Member, list[Template]]
# Without an identity signal, every look of everyone is scored.
_LOOKS_WITHOUT_IDENTITY = 3


class GalleryIndex:
    """It follows the file, whichever process changes that. Threads may share it."""

    def __init__(self, file: GalleryFile, engine: Engine) -> None:
        self._file, self._engine = file, engine
        # As the file stores a look: its vector, and its stand-ins' photo ids, filled up with zeros.
        self._look = np.dtype([("vector", "<f4", engine.dimensions), ("photos", "<i8", PHOTOS_FOR_CONVNETS)])
        self._own: tuple[Counters, OwnScores] | None = None
        self._lock, self._known = threading.Lock(), Counters()
        # Looks that the file lacks, with the hashes of the photos that they were worked out from.
        self._unsaved: dict[Member, tuple[list[bytes], bytes]] = {}
        self._restart()

    def _restart(self) -> None:
        self._looks, self._members = np.empty(0, self._look), np.empty(0, int)
        self._keys = self._engine.search_keys(np.zeros((1, self._engine.dimensions), np.float32))[:0]
        self._unsaved = {}

    def refresh(self) -> int:
        """Reads what has changed in the file, and returns how many looks there are."""
        changed: dict[int, bytes] = {}

        def take(member: Member, looks: bytes | list[StoredPhoto]) -> None:
            if not isinstance(looks, bytes):
                hashes, (former, packed) = [x.hash for x in looks], earlier.get(member, ([], b""))
                _, looks = self._unsaved[member] = hashes, packed if hashes == former else self._packed(looks)
            changed[member.number] = looks

        with self._lock:
            known, self._known = self._known, Counters()  # A failure must not leave half of it trusted.
            earlier = self._unsaved
            known = self._file.read_changes(known, self._restart, take)
            if changed:
                self._replace(changed)
            self._known = known
            return len(self._members)

    def _packed(self, photos: list[StoredPhoto]) -> bytes:
        looks = looks_of(self._engine, [self._engine.check(each.template) for each in photos])
        looks = looks if self._engine.has_identity else looks[:_LOOKS_WITHOUT_IDENTITY]
        ids = (
            [photos[x].id for x in shown(self._engine, look)] + [0] * PHOTOS_FOR_CONVNETS for look in looks
        )
        rows = [(look.vector, each[:PHOTOS_FOR_CONVNETS]) for look, each in zip(looks, ids, strict=True)]
        return np.array(rows, self._look).tobytes()

    def _replace(self, changed: dict[int, bytes]) -> None:
        looks, kept = (
            np.frombuffer(b"".join(changed.values()), self._look),
            ~np.isin(self._members, [*changed]),
        )
        members = np.repeat([*changed], [len(each) // self._look.itemsize for each in changed.values()])
        keys = self._engine.search_keys(np.ascontiguousarray(looks["vector"]))
        self._looks, self._members, self._keys = (
            np.concatenate([old[kept], new])
            for old, new in ((self._looks, looks), (self._members, members), (self._keys, keys))
        )

    def save(self) -> None:
        """Stores the looks that had to be worked out, so that other readers need not."""
        self.refresh()
        with self._lock:
            unsaved, self._unsaved = self._unsaved, {}
        if unsaved:
            self._file.store_looks({member: looks for member, (_, looks) in unsaved.items()})

    def nearest(self, face: Template, count: int) -> list[Candidate]:
        """As of the last `refresh`. Without an identity signal, they are all."""
        with self._lock:
            return self._candidates(shortlist(self._keys, face.vector, count))

    def _candidates(self, rows: Iterable[int]) -> list[Candidate]:
        looks = [(int(self._members[row]), self._looks[row]) for row in rows]
        found = self._file.templates((number, [*filter(None, x["photos"].tolist())]) for number, x in looks)
        return [
            (each[0], [replace(template, vector=look["vector"].copy()) for template in each[1]])
            for each, (_, look) in zip(found, looks, strict=True)
            if each
        ]

    def own_scores(self) -> OwnScores:
        """Of a sample of the people, as of the last `refresh`. They are scored again only after a change."""
        with self._lock:
            if not self._own or self._own[0] != self._known:
                numbers, largest = np.unique(self._members, return_index=True)
                people = self._candidates(largest[:: math.ceil(len(numbers) / PEOPLE_SAMPLED) or 1])
                faces = [
                    [x.template for x in self._file.stored_photos(member.number, PHOTOS_FOR_CONVNETS)]
                    for member, _ in people
                ]
                self._own = self._known, OwnScores.of(self._engine, faces, [look[0] for _, look in people])
            return self._own[1]
