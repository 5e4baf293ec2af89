"""Feeding batches that are made in NumPy to Keras."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from hybrid_tf.data.autotune import without_autotune

# A call from tf.data into Python costs ten times as much as making a ConvNet's batch.
_BATCHES_PER_CALL = 8


def _owned(array: np.ndarray) -> np.ndarray:
    """TensorFlow may compute in the memory of an array that it is handed, so it gets no view of ours."""
    return np.require(array, requirements=["OWNDATA"])


@dataclass(frozen=True)
class Samples:
    """`count` samples. `batch(rows)` makes the (inputs, labels) of a slice of them, the same every time."""

    count: int
    batch: Callable[[slice], tuple[Any, np.ndarray]]

    def dataset(self, batch_size: int, replicas: int = 1) -> tf.data.Dataset:
        """Keras weights every replica alike, so batches are rounded to split evenly among them."""
        batch_size += -batch_size % replicas
        count = self.count - self.count % replicas
        step = batch_size * _BATCHES_PER_CALL
        slices = [slice(start, min(start + step, count)) for start in range(0, count, step)]
        signature = tf.nest.map_structure(
            lambda array: tf.TensorSpec((None, *array.shape[1:]), array.dtype), self.batch(slice(0, 1))
        )
        groups = tf.data.Dataset.from_generator(
            lambda: (tf.nest.map_structure(_owned, self.batch(rows)) for rows in slices),
            output_signature=signature,
        )
        batches = groups.prefetch(1).rebatch(batch_size).with_options(without_autotune())
        return batches.apply(tf.data.experimental.assert_cardinality(math.ceil(count / batch_size)))


def with_dropout(samples: Samples, shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> Samples:
    """Adds a `keep` mask of `shape` to each sample's inputs. A sample's mask is the same in any batch."""
    seeds = rng.integers(2**63, size=samples.count)

    def batch(rows: slice) -> tuple[Any, np.ndarray]:
        inputs, labels = samples.batch(rows)
        draws = [
            np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8) for seed in seeds[rows]
        ]
        # Not bool: under a strategy Keras sums the first batch over the replicas to learn its shapes.
        return inputs | {"keep": (np.stack(draws) >= round(256 * rate)).view(np.uint8)}, labels

    return Samples(samples.count, batch)
