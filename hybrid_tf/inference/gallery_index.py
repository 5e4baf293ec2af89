"""A gallery's people in memory, as one matrix, to find the few whom a face is most like."""

import threading

import numpy as np

from hybrid_tf.inference.gallery_file import Counters, GalleryFile
from hybrid_tf.inference.scorer import Scorer


class GalleryIndex:
    """It follows the file, whichever process changes that. Threads may share it."""

    def __init__(self, file: GalleryFile, scorer: Scorer) -> None:
        self._file, self._signal = file, scorer.model.identity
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

    def shortlist(self, vector: np.ndarray, length: int) -> list[int]:
        """People's numbers, as of the last `size`. Without an identity signal, they are everyone's."""
        with self._lock:
            if not self._signal or len(self._numbers) <= length:
                return list(self._numbers)
            query = np.append(vector[: self._keys.shape[1] - 1], np.float32(1))
            likeness = self._keys[: len(self._numbers)] @ query
            return [self._numbers[row] for row in np.argpartition(-likeness, length)[:length]]
