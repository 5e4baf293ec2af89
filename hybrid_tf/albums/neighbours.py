"""Each face's nearest others, found a block at a time."""

import numpy as np

# So many likenesses are held at once.
_BLOCK = 16_000_000
# Taking the best of so many first is far quicker than partitioning them all.
_RUN = 32


def nearest_rows(keys: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    """For each vector, the rows of the `count` nearest search keys, in order."""
    size, runs = len(keys), -(-len(keys) // _RUN)
    padded = np.zeros((runs * _RUN, keys.shape[1]), np.float32)
    padded[:size], padded[size:, -1] = keys, -1e30
    count, step = min(count, size), max(_BLOCK // max(len(padded), 1), 1)
    nearest = np.empty((len(vectors), count), int)
    for rows in (slice(start, start + step) for start in range(0, len(vectors), step)):
        probes = np.pad(vectors[rows, : keys.shape[1] - 1], ((0, 0), (0, 1)), constant_values=1)
        likeness = probes @ padded.T
        # The nearest lie in the runs that have the highest peaks.
        best_runs = _highest(likeness.reshape(len(probes), _RUN, runs).max(axis=1), count)
        columns = (best_runs[:, None] + runs * np.arange(_RUN)[:, None]).reshape(len(probes), -1)
        best = np.take_along_axis(columns, _highest(np.take_along_axis(likeness, columns, 1), count), 1)
        nearest[rows] = np.take_along_axis(best, np.argsort(-np.take_along_axis(likeness, best, 1)), 1)
    return nearest


def nearest_pairs(keys: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    """Distinct pairs [P, 2] of rows, in which either is among the other's `count` nearest."""
    nearest = nearest_rows(keys, vectors, count + 1)
    return distinct_pairs(np.stack([np.repeat(np.arange(len(keys)), nearest.shape[1]), nearest.ravel()], 1))


def distinct_pairs(pairs: np.ndarray) -> np.ndarray:
    """Each once, with its lower number first. None pairs a number with itself."""
    low, high = np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1).astype(np.int64).T
    return np.stack(np.divmod(np.unique(low << 32 | high), 1 << 32), axis=1)


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, -min(count, values.shape[1]), axis=1)[:, -count:]
