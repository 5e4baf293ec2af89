"""A gallery's people in memory, as one matrix, to find the few whom a face is most like."""

import math
import threading

import numpy as np

from hybrid_tf.inference.gallery_file import Counters, GalleryFile
from hybrid_tf.inference.own_people import PEOPLE_SAMPLED, OwnScores
from hybrid_tf.inference.pooling import PHOTOS_FOR_CONVNETS
from hybrid_tf.inference.scorer import Scorer
from hybrid_tf.model.identity import nearness_to


class GalleryIndex:
    """It follows the file, whichever process changes that. Threads may share it."""

    def __init__(self, file: GalleryFile, scorer: Scorer) -> None:
        self._file, self._scorer, self._signal = file, scorer, scorer.model.identity
        self._own: tuple[Counters, OwnScores] | None = None
        self._lock, self._known = threading.Lock(), Counters(0, 0)
        self._restart()

    def _restart(self) -> None:
        self._rows: dict[int, int] = {}
        self._numbers: list[int] = []
        self._keys = np.empty((0, 0), np.float32)

    def _take(self, numbers: np.ndarray, vectors: np.ndarray) -> None:
        for number in numbers.tolist():
            if self._rows.setdefault(number, len(self._rows)) == len(self._numbers):
                self._numbers.append(number)
        if self._signal:
            keys = self._signal.search_keys(vectors)
            if len(self._keys) < len(self._rows):  # With room to spare, so that enrolling seldom copies it.
                self._keys = np.resize(self._keys, (len(self._rows) * 3 // 2, keys.shape[1]))
            self._keys[[self._rows[number] for number in numbers.tolist()]] = keys

    def size(self) -> int:
        """How many people there are now."""
        with self._lock:
            self._known = self._file.read_changes(self._known, self._take, self._restart)
            return len(self._rows)

    def own_scores(self) -> OwnScores:
        """Of a sample of the people, as of the last `size`. They are scored again only after a change."""
        with self._lock:
            if not self._own or self._own[0] != self._known:
                numbers = sorted(self._numbers)[:: math.ceil(len(self._numbers) / PEOPLE_SAMPLED) or 1]
                people = self._file.people_numbered(numbers, PHOTOS_FOR_CONVNETS)
                self._own = self._known, OwnScores.of(self._scorer, people)
            return self._own[1]

    def shortlist(self, vector: np.ndarray, length: int) -> list[int]:
        """People's numbers, as of the last `size`. Without an identity signal, they are everyone's."""
        with self._lock:
            if not self._signal or len(self._numbers) <= length:
                return list(self._numbers)
            likeness = nearness_to(self._keys[: len(self._numbers)], vector)
            return [self._numbers[row] for row in np.argpartition(-likeness, length)[:length]]
