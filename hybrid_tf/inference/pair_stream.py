"""Encoding a stream of pairs, so that each photo is searched for faces once and memory stays bounded."""

import itertools
import os
import threading
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.photos import content_hash, photo_content
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.matching import Candidates
from hybrid_tf.inference.subjects import Subject, encoded, name_of
from hybrid_tf.inference.template import Template
from hybrid_tf.threads import map_in_threads
from hybrid_tf.verdict import Face, FaceChoice

# How many photos' templates are remembered, where it is not known which will come again.
REMEMBERED_PHOTOS = 5_000


class _Photo:
    """It is encoded by the first thread that asks, and then lets go of its pixels."""

    def __init__(self, content: Subject | PhotoError) -> None:
        self._content: Any = content
        self._lock = threading.Lock()

    def outcome(self, engine: Engine, choice: FaceChoice) -> list[Template] | PhotoError:
        with self._lock:
            if not isinstance(self._content, list | PhotoError):
                try:
                    self._content = encoded(engine, self._content, choice).templates
                except PhotoError as error:
                    self._content = error.about(None)
            return self._content


def encoded_pairs(
    engine: Engine, pairs: Iterable[tuple[Subject, Subject]], choice: FaceChoice
) -> Iterator[Candidates | PhotoError]:
    """Yields each pair's templates, or the error of its first bad photo."""
    sides = map_in_threads(lambda side: (side[0], side[1].outcome(engine, choice)), _sides(pairs))
    for both in zip(sides, sides, strict=True):
        names, found = zip(*both, strict=True)
        errors = (x.about(names[at], at) for at, x in enumerate(found) if isinstance(x, PhotoError))
        try:
            outcome = next(errors, None) or Candidates(found[0], found[1], names)
        except PhotoError as error:
            outcome = error.about(error.name, error.position)
        if isinstance(outcome, PhotoError):
            outcome.is_outcome = True
        yield outcome


def _sides(pairs: Iterable[Any]) -> Iterator[tuple[str, _Photo]]:
    """Reads a pair at once, because its source may close the files or reuse the arrays for the next."""
    listed = (pair for pair in pairs if isinstance(pair, tuple | list)) if isinstance(pairs, Sequence) else ()
    uses = Counter(
        name_of(x) for x in itertools.chain.from_iterable(listed) if isinstance(x, str | os.PathLike)
    )
    room, remembered = REMEMBERED_PHOTOS + len(uses), OrderedDict[bytes, _Photo]()

    def fetch(subject: Subject) -> _Photo:
        if isinstance(subject, Face | Template):
            return _Photo(subject)
        try:
            key = content_hash(content := photo_content(subject))
        except PhotoError as error:
            return _Photo(error.about(None))
        photo = remembered.pop(key, None) or _Photo(content)
        if (name := name_of(subject)) in uses:
            uses[name] -= 1
        if uses.get(name) != 0:
            remembered[key] = photo
        if len(remembered) > room:
            remembered.popitem(last=False)
        return photo

    for pair in pairs:
        try:
            a, b = pair
        except (TypeError, ValueError):
            yield from [("", _Photo(PhotoError("is in no pair", "give two photos for each pair")))] * 2
        else:
            yield from [(name_of(subject), fetch(subject)) for subject in (a, b)]
