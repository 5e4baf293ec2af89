"""The identity signal, with the evidence that tells a shared condition from a shared identity."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from hybrid_tf.model.descriptors import descriptor_sizes, middle_regions, unit_length
from hybrid_tf.model.discriminants import Discriminants, fit_whitening
from hybrid_tf.model.identity import IdentitySignal

_TEXTURE_COMPONENTS = 120
# Of each face: four cohort statistics, and the highest, mean and lowest novelty among its places.
_EVIDENCE = 7
# A few training faces fit their own embedding so well that they hardly differ in these measures.
_LEAST_SIZE_DEVIATION, _LEAST_EVIDENCE_DEVIATIONS = 0.15, (0.02,) * 4 + (1.0,) * 3
# Brings cosines to the scale of the other signals.
_COSINE_GAIN = 5.0


@keras.saving.register_keras_serializable("hybrid_tf")
class GuardedIdentitySignal(IdentitySignal):
    """Gives the RBMs twelve signals [B, 12], of which the first is the plain likeness.

    A face's vector holds the plain embedding; a robust one, which ignores what poor conditions change; the
    whitened texture of each place, in which strangers are unrelated unless something covers both; and
    evidence about the face alone, which says how far it is from the training faces.
    """

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        size, dimensions = self.kernel.shape
        edges = np.cumsum([0, *descriptor_sizes(self.architecture.identity_regions)])
        self._places = [
            slice(*edges[at : at + 2]) for at in middle_regions(self.architecture.identity_regions)
        ]
        shapes = {
            "robust_mean": (size,),
            "robust_kernel": (size, dimensions),
            # For each embedding, the second moments of the clean and of the poor training faces.
            "moments": (2, 2, dimensions, dimensions),
            "whitening": (sum(place.stop - place.start for place in self._places), _TEXTURE_COMPONENTS),
            "novelty_scaling": (2, len(self._places)),
            "evidence_scaling": (2, _EVIDENCE),
        }
        for name, shape in shapes.items():
            setattr(self, name, self.add_weight(shape, "zeros", trainable=False, name=name))

    @property
    def dimensions(self) -> int:
        return 2 * super().dimensions + len(self._places) * _TEXTURE_COMPONENTS + _EVIDENCE

    def embed(self, crops: Mapping[str, Any], landmarks: Any) -> Any:
        embeddings, textures, sizes = self._parts(self.describe(crops, landmarks))
        evidence = _standardised(self._evidence(embeddings, sizes), self.evidence_scaling)
        return ops.concatenate([*embeddings, *textures, evidence], axis=1)

    def _parts(self, descriptors: Any) -> tuple[list[Any], list[Any], Any]:
        """Both embeddings and each place's texture, of unit length; and the textures' log sizes [B, P]."""
        centred = descriptors - self.robust_mean
        embeddings = [self.project(descriptors), unit_length(ops.matmul(centred, self.robust_kernel))]
        edges = np.cumsum([place.stop - place.start for place in self._places])[:-1].tolist()
        matrices = ops.split(self.whitening, edges) if edges else [self.whitening]
        textures = [ops.matmul(centred[:, at], each) for at, each in zip(self._places, matrices, strict=True)]
        sizes = ops.stack([ops.log(ops.mean(ops.square(each), axis=1) + 1e-3) for each in textures], axis=1)
        return embeddings, list(map(unit_length, textures)), sizes

    def _evidence(self, embeddings: list[Any], sizes: Any) -> Any:
        both = ops.stack(embeddings)[:, None]
        # A face's mean square cosine with a cohort is a quadratic form in that cohort's moments.
        squares = ops.sum(ops.matmul(both, self.moments) * both, axis=3)
        cohorts = ops.transpose(ops.reshape(ops.sqrt(ops.relu(squares) + 1e-6), (4, -1)))
        return ops.concatenate([cohorts, _spread(_standardised(sizes, self.novelty_scaling))], axis=1)

    def compare(self, a: Any, b: Any) -> Any:
        width, products = self.kernel.shape[1], a * b
        textures = ops.reshape(
            products[:, 2 * width : -_EVIDENCE], (-1, len(self._places), _TEXTURE_COMPONENTS)
        )
        signals = [
            super().compare(a[:, :width], b[:, :width]),
            _COSINE_GAIN * ops.sum(products[:, width : 2 * width], axis=1, keepdims=True),
            _COSINE_GAIN * _spread(ops.sum(textures, axis=2)),
            (a[:, -_EVIDENCE:] + b[:, -_EVIDENCE:]) / 2,
        ]
        return ops.concatenate(signals, axis=1)

    def pooled(self, vectors: np.ndarray) -> np.ndarray:
        sizes = [self.kernel.shape[1]] * 2 + [_TEXTURE_COMPONENTS] * len(self._places)
        *directions, evidence = np.split(vectors, np.cumsum(sizes), axis=1)
        return np.concatenate([*map(super().pooled, directions), evidence.mean(axis=0)])

    def fit(
        self, descriptors: np.ndarray, people: np.ndarray, poor: np.ndarray | None = None
    ) -> Discriminants:
        """`poor` [copies × N, K] has rounds of copies of the same faces, under poor conditions."""
        discriminants, poor = super().fit(descriptors, people), descriptors if poor is None else poor
        self.robust_mean.assign(discriminants.mean)
        self.robust_kernel.assign(discriminants.kernel(self.kernel.shape[1], poor))
        blocks = (descriptors[:, place] for place in self._places)
        self.whitening.assign(np.vstack([fit_whitening(block, _TEXTURE_COMPONENTS) for block in blocks]))
        (clean, sizes), (spoiled, spoiled_sizes) = self._sampled(descriptors), self._sampled(poor)
        self.moments.assign([[x.T @ x / len(x) for x in both] for both in zip(clean, spoiled, strict=True)])
        self.novelty_scaling.assign(_scaling(sizes, _LEAST_SIZE_DEVIATION))
        evidence = [self._evidence(*each) for each in ((clean, sizes), (spoiled, spoiled_sizes))]
        self.evidence_scaling.assign(
            _scaling(np.vstack(list(map(ops.convert_to_numpy, evidence))), _LEAST_EVIDENCE_DEVIATIONS)
        )
        return discriminants

    def _sampled(self, descriptors: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """A few thousand faces are enough for means."""
        embeddings, _, sizes = self._parts(ops.cast(descriptors[:: 1 + len(descriptors) // 6_000], "float32"))
        return list(map(ops.convert_to_numpy, embeddings)), ops.convert_to_numpy(sizes)


def _spread(values: Any) -> Any:
    """The highest, mean and lowest [B, 3] over the places, so that it is all one where a face is covered."""
    return ops.stack([reduce(values, axis=1) for reduce in (ops.max, ops.mean, ops.min)], axis=1)


def _scaling(values: np.ndarray, least_deviation: Any) -> np.ndarray:
    return np.stack([values.mean(axis=0), 1 / np.maximum(values.std(axis=0), least_deviation)])


def _standardised(values: Any, scaling: Any) -> Any:
    return (values - scaling[0]) * scaling[1]
