"""Each face's nearest others, found a block at a time."""

import numpy as np

# So many likenesses are held at once.
_BLOCK = 16_000_000
# Taking the best of so many first is far quicker than partitioning them all.
_RUN = 32


def nearest_pairs(keys: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    """Distinct pairs [P, 2] of rows, in which either is among the other's `count` nearest by search key."""
    size, runs = len(keys), -(-len(keys) // _RUN)
    padded = np.zeros((runs * _RUN, keys.shape[1]), np.float32)
    padded[:size], padded[size:, -1] = keys, -1e30
    step, pairs = max(_BLOCK // max(len(padded), 1), 1), [np.empty((0, 2), int)]
    for start in range(0, size, step):
        rows = np.arange(start, min(start + step, size))
        probes = np.pad(vectors[rows, : keys.shape[1] - 1], ((0, 0), (0, 1)), constant_values=1)
        likeness = (probes @ padded.T).reshape(len(rows), _RUN, runs)
        # The nearest lie in the runs that have the highest peaks.
        best_runs = _highest(likeness.max(axis=1), count + 1)
        columns = (best_runs[:, None] + runs * np.arange(_RUN)[:, None]).reshape(len(rows), -1)
        best = _highest(np.take_along_axis(likeness.reshape(len(rows), -1), columns, 1), count + 1)
        nearest = np.take_along_axis(columns, best, 1)
        pairs.append(np.stack([np.repeat(rows, nearest.shape[1]), nearest.ravel()], axis=1))
    found = np.concatenate(pairs)
    return distinct_pairs(found[found[:, 1] < size])


def distinct_pairs(pairs: np.ndarray) -> np.ndarray:
    """Each once, with its lower number first. None pairs a number with itself."""
    low, high = np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1).astype(np.int64).T
    return np.stack(np.divmod(np.unique(low << 32 | high), 1 << 32), axis=1)


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, -min(count, values.shape[1]), axis=1)[:, -count:]
