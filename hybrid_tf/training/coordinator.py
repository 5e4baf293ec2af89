"""Fits Siamese halves to each other. All learn the same coarse traits, which a sum would overcount."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy.stats import ortho_group


class Coordinator(keras.Model):
    """Projects each cell's embedding to half its width: from [B, K, cells, W] to all of them, [B, K, D].

    Args:
        projections: For each cell of the input, the number of its projection. Mirrored regions share theirs.
    """

    def __init__(self, projections: Sequence[int], width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._projections, count = np.array(projections), max(projections) + 1
        self.kernel = self.add_weight((count, width, width // 2), "zeros", name="kernel")
        self.covariance = self.add_weight((count, width, width), "zeros", trainable=False, name="covariance")
        self.built = True

    def start_from(self, embeddings: np.ndarray, rng: np.random.Generator) -> None:
        """At the leading principal components of [N, cells, W], mixed so that all have about one variance."""
        count, width, kept = self.kernel.shape
        samples = (embeddings[:, self._projections == number].reshape(-1, width) for number in range(count))
        covariance = np.stack([np.cov(each.T) for each in samples])
        self.covariance.assign(covariance)
        self.kernel.assign(
            np.linalg.eigh(covariance)[1][..., -kept:] @ ortho_group.rvs(kept, random_state=rng)
        )

    def variances(self) -> Any:
        """Of each projection's outputs, on average."""
        return ops.mean(ops.sum(self.kernel * ops.matmul(self.covariance, self.kernel), axis=1), axis=1)

    def call(self, albums: Any) -> Any:
        kernel = ops.take(self.kernel * ops.rsqrt(ops.mean(self.variances())), self._projections, axis=0)
        projected = ops.einsum("bkcw,cwd->bkcd", albums, kernel)
        return ops.reshape(projected, (-1, albums.shape[1], kernel.shape[0] * kernel.shape[2]))
