"""Encoding a stream of pairs, so that each photo is searched for faces once and memory stays flat."""

import itertools
import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from hybrid_tf.errors import NoFaceError, PhotoError
from hybrid_tf.faces.photos import content_hash, photo_content
from hybrid_tf.faces.selection import usable_faces
from hybrid_tf.inference.face_store import FaceStore, Found, open_face_store
from hybrid_tf.inference.matching import Candidates
from hybrid_tf.inference.scorer import PAIR_BATCH_SIZE, Scorer
from hybrid_tf.inference.subjects import Subject, name_of, named, template_of
from hybrid_tf.inference.template import Template
from hybrid_tf.runtime import usable_cores
from hybrid_tf.verdict import Face, FaceChoice

# How many photos are remembered where it is not known which will come again. A face takes 85 KB of disk.
REMEMBERED_PHOTOS = 5_000


class _Side(NamedTuple):
    """`content` is a photo's key in the store, a template, or why the photo could not be fetched."""

    name: str
    content: bytes | Template | PhotoError


def encoded_batches(
    scorer: Scorer, pairs: Iterable[tuple[Subject, Subject]], choice: FaceChoice
) -> Iterator[list[Candidates | PhotoError]]:
    """Yields each pair's templates, or the error of its first bad photo, a batch of pairs at a time."""
    listed = (pair for pair in pairs if isinstance(pair, tuple | list)) if isinstance(pairs, Sequence) else ()
    uses = Counter(os.fspath(each) for pair in listed for each in pair if isinstance(each, str | os.PathLike))
    stream = iter(pairs)
    with open_face_store() as store, ThreadPoolExecutor(usable_cores()) as threads:
        encoder = _Encoder(scorer, choice, store, threads)
        while batch := [encoder.request(pair) for pair in itertools.islice(stream, PAIR_BATCH_SIZE)]:
            yield encoder.collect(batch)
            sides = [side for pair in batch if isinstance(pair, list) for side in pair]
            store.forget(x.content for x in sides if uses[x.name] == 1 and isinstance(x.content, bytes))
            store.keep_latest(REMEMBERED_PHOTOS + len(uses))


class _Encoder:
    def __init__(
        self, scorer: Scorer, choice: FaceChoice, store: FaceStore, threads: ThreadPoolExecutor
    ) -> None:
        self._scorer, self._choice, self._store, self._threads = scorer, choice, store, threads
        self._searches: dict[bytes, Future[Found]] = {}
        # Bounds how many photos wait in memory.
        self._places = threading.Semaphore(2 * usable_cores())

    def request(self, pair: Any) -> list[_Side] | PhotoError:
        """Reads a pair at once, because its source may close the files or reuse the arrays for the next."""
        try:
            a, b = pair
        except (TypeError, ValueError):
            return PhotoError(f"expected a pair of photos, received {type(pair).__name__}; give two per pair")
        return [_Side(name_of(subject), self._fetch(subject)) for subject in (a, b)]

    def _fetch(self, subject: Subject) -> bytes | Template | PhotoError:
        try:
            if isinstance(subject, Face | Template):
                return template_of(self._scorer, subject)
            content = photo_content(subject, "")
        except PhotoError as error:
            return error
        key = content_hash(content)
        if key not in self._searches and key not in self._store:
            self._places.acquire()
            self._searches[key] = self._threads.submit(self._search, content)
        return key

    def _search(self, content: bytes | np.ndarray) -> Found:
        try:
            return usable_faces(content, self._choice, "")
        except NoFaceError:
            return []
        except PhotoError as error:
            return type(error)(str(error))  # Without the traceback, which holds the photo.
        finally:
            self._places.release()

    def collect(self, batch: list[list[_Side] | PhotoError]) -> list[Candidates | PhotoError]:
        self._store.add((key, "", search.result()) for key, search in self._searches.items())
        self._searches.clear()
        sides = [side.content for pair in batch if isinstance(pair, list) for side in pair]
        found = {key: self._store.faces_of(key) for key in sides if isinstance(key, bytes)}
        numbers = [number for faces in found.values() if isinstance(faces, list) for number in faces]
        templates = dict(zip(numbers, self._store.templates(numbers, self._scorer), strict=True))

        def candidates(pair: list[_Side]) -> Candidates | PhotoError:
            both = []
            for position, (name, content) in enumerate(pair):
                faces = found[content] if isinstance(content, bytes) else content
                if isinstance(faces, PhotoError):
                    return named(faces, name, position)
                both.append([faces] if isinstance(faces, Template) else [templates[each] for each in faces])
            return Candidates(both[0], both[1], [side.name for side in pair])

        outcomes = [pair if isinstance(pair, PhotoError) else candidates(pair) for pair in batch]
        for error in outcomes:
            if isinstance(error, PhotoError):
                error.is_outcome = True
        return outcomes
