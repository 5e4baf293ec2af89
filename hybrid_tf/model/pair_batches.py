"""Reading labelled pairs, in the forms that Keras's `fit` takes, as faces labelled by person."""

from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np

from hybrid_tf.errors import HybridTFError

_MAX_PAIRS, _BATCH_SIZE = 5_000, 32


def faces_and_people(x: Any, y: Any, describe: Callable[[Any], Any]) -> tuple[np.ndarray, np.ndarray]:
    """Returns what `describe` makes of each face, and a number that only a genuine pair's faces share.

    `describe` maps a batch's inputs to [2B, K]: all first faces, and then all second.
    """
    faces, people, count = [], [], 0
    for inputs, same, *_ in _batches(x, y):
        same = np.ravel(same) > 0
        firsts = 2 * np.arange(count, count + len(same))
        faces.append(keras.ops.convert_to_numpy(describe(inputs)))
        people += [firsts, np.where(same, firsts, firsts + 1)]
        if (count := count + len(same)) >= _MAX_PAIRS:
            break
    if count < 2 or len(np.unique(np.concatenate(people))) == 2 * count:
        raise HybridTFError("the identity signal needs at least two pairs, one of them genuine; give more")
    return np.concatenate(faces), np.concatenate(people)


def _batches(x: Any, y: Any) -> Iterator[Any]:
    if y is None:
        return iter(x)
    rows = (slice(start, start + _BATCH_SIZE) for start in range(0, len(y), _BATCH_SIZE))
    return ((keras.tree.map_structure(lambda array, some=some: array[some], x), y[some]) for some in rows)
