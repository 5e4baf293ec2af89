"""The identity branch, which is not in the paper: each face is embedded alone, and the two are compared."""

from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from hybrid_tf.model.descriptors import describe, descriptor_sizes, unit_length
from hybrid_tf.model.discriminants import Discriminants, adapt_embedding, fit_cohort
from hybrid_tf.model.part import Part
from hybrid_tf.presets.architecture import Architecture, Identity


@keras.saving.register_keras_serializable("hybrid_tf")
class IdentitySignal(Part, keras.Layer):
    """Maps uint8 crops by region name, and landmarks, to the likeness [B, 1] of each pair's embeddings.

    The inputs are [2B, …]: all first faces, and then all second. The embedding is a linear map of fixed
    descriptors. It is fitted in closed form, so gradients leave it alone.
    """

    def __init__(self, architecture: Architecture, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"trainable": False})
        if not isinstance(architecture.identity, Identity):
            raise ValueError(
                f"Expected an architecture with an identity signal. Received: {architecture.identity}"
            )
        self.architecture, self._settings = architecture, architecture.identity
        self.output_shape = (None, len(architecture.identity_signals))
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

    @property
    def dimensions(self) -> int:
        return self._settings.dimensions

    def embed(self, crops: Mapping[str, Any], landmarks: Any) -> Any:
        return self.project(self.describe(crops, landmarks))

    def project(self, descriptors: Any) -> Any:
        """The embeddings, of unit length."""
        return unit_length(ops.matmul(descriptors - self.mean, self.kernel))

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

    def pooled(self, vectors: Any) -> Any:
        return unit_length(ops.mean(vectors, axis=0, keepdims=True))

    def search_keys(self, vectors: Any) -> Any:
        embeddings = vectors[:, : self._settings.dimensions]
        return ops.concatenate(
            [embeddings, -self._settings.cohort_weight * self._cohort_cosine(embeddings)], 1
        )

    @property
    def is_fitted(self) -> bool:
        return bool(self.cohort.numpy().any())

    def fit(
        self, descriptors: np.ndarray, people: np.ndarray, poor: np.ndarray | None = None
    ) -> Discriminants:
        discriminants = Discriminants(
            descriptors, descriptor_sizes(self.architecture.identity_regions), people
        )
        mean, kernel = discriminants.mean, discriminants.kernel(self._settings.dimensions)
        axes, cohort = fit_cohort(descriptors @ kernel - mean @ kernel)
        self.mean.assign(mean)
        self.kernel.assign(kernel @ axes)
        self.cohort.assign(cohort)
        return discriminants

    def adapt(self, descriptors: np.ndarray, people: np.ndarray) -> None:
        """Adjusts a fitted embedding to a few new people."""
        mean, kernel = adapt_embedding(self.mean.numpy(), self.kernel.numpy(), descriptors, people)
        self.mean.assign(mean)
        self.kernel.assign(kernel)

    def fitted_weights(self) -> list[keras.Variable]:
        return self.weights

    def named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        return ((f"identity/{weight.name}", weight) for weight in self.weights)
