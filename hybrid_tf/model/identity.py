"""The identity branch, which is not in the paper: each face is embedded alone, and the two are compared."""

from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from hybrid_tf.model.architecture import Architecture
from hybrid_tf.model.descriptors import describe, descriptor_sizes, unit_length
from hybrid_tf.model.discriminants import adapt_embedding, fit_cohort, fit_embedding
from hybrid_tf.model.part import Part


@keras.saving.register_keras_serializable("hybrid_tf")
class IdentitySignal(Part, keras.Layer):
    """Maps uint8 crops by region name, and landmarks, to the likeness [B, 1] of each pair's embeddings.

    The inputs are [2B, …]: all first faces, and then all second. The embedding is a linear map of fixed
    descriptors. It is fitted in closed form, so gradients leave it alone.
    """

    def __init__(self, architecture: Architecture, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"trainable": False})
        if not architecture.identity:
            raise ValueError("Expected an architecture with an identity signal. Received: identity=None")
        self.architecture, self._settings = architecture, architecture.identity
        self.output_shape = (None, 1)
        self.build(None)

    def build(self, input_shape: Any) -> None:
        size, dimensions = (
            sum(descriptor_sizes(self.architecture.identity_regions)),
            self._settings.dimensions,
        )
        self.mean = self.add_weight((size,), "zeros", trainable=False, name="mean")
        self.kernel = self.add_weight((size, dimensions), "zeros", trainable=False, name="kernel")
        # The mean square of each dimension, over the training faces.
        self.cohort = self.add_weight((dimensions,), "zeros", trainable=False, name="cohort")

    def describe(self, crops: Mapping[str, Any], landmarks: Any) -> Any:
        return describe(crops, landmarks, self.architecture.identity_regions)

    def embed(self, crops: Mapping[str, Any], landmarks: Any) -> Any:
        """Unit vectors [B, D]."""
        return unit_length(ops.matmul(self.describe(crops, landmarks) - self.mean, self.kernel))

    def compare(self, a: Any, b: Any) -> Any:
        """Cohort normalisation: a face that resembles many people must resemble the other one more."""
        cosine = ops.sum(a * b, axis=1, keepdims=True)
        cohort = self._settings.cohort_weight * (self._cohort_cosine(a) + self._cohort_cosine(b))
        return self._settings.gain * (cosine - cohort - self._settings.centre)

    def _cohort_cosine(self, embeddings: Any) -> Any:
        """The root mean square of each face's cosines with the training faces."""
        return ops.sqrt(ops.sum(self.cohort * ops.square(embeddings), axis=1, keepdims=True))

    def call(self, crops: Mapping[str, Any], landmarks: Any) -> Any:
        return self.compare(*ops.split(self.embed(crops, landmarks), 2))

    @property
    def is_fitted(self) -> bool:
        return bool(self.cohort.numpy().any())

    def fit(self, descriptors: np.ndarray, people: np.ndarray) -> None:
        """Fits the embedding from nothing, on the descriptors [N, K] of faces and whom each shows."""
        edges = np.cumsum(descriptor_sizes(self.architecture.identity_regions))[:-1]
        mean, kernel = fit_embedding(np.split(descriptors, edges, axis=1), people, self._settings.dimensions)
        # Few regions have fewer directions than the embedding has dimensions.
        kernel = np.pad(kernel, ((0, 0), (0, self._settings.dimensions - kernel.shape[1])))
        axes, cohort = fit_cohort(descriptors @ kernel - mean @ kernel)
        self.mean.assign(mean)
        self.kernel.assign(kernel @ axes)
        self.cohort.assign(cohort)

    def adapt(self, descriptors: np.ndarray, people: np.ndarray) -> None:
        """Adjusts a fitted embedding to a few new people."""
        mean, kernel = adapt_embedding(self.mean.numpy(), self.kernel.numpy(), descriptors, people)
        self.mean.assign(mean)
        self.kernel.assign(kernel)

    def named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        return ((f"identity/{weight.name}", weight) for weight in self.weights)
