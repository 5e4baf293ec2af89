"""The identity signal, with the evidence that tells a shared condition from a shared identity."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from hybrid_tf.model.descriptors import by_place, descriptor_sizes, middle_regions, unit_length
from hybrid_tf.model.discriminants import Discriminants, fit_whitening
from hybrid_tf.model.identity import IdentitySignal
from hybrid_tf.model.pixel_statistics import pixel_statistics, shared_excess
from hybrid_tf.presets.architecture import GUARD_EVIDENCE

_TEXTURE_COMPONENTS, _PLACE_DIMENSIONS = 120, 50
_EVIDENCE = len(GUARD_EVIDENCE)
# A few training faces fit their own embedding so well that they hardly differ in these measures.
_LEAST_SIZE_DEVIATION, _LEAST_EVIDENCE_DEVIATIONS = 0.15, (0.02,) * 4 + (1.0,) * 3
_LEAST_PIXEL_DEVIATION = 0.05
# These bring the signals to one scale.
_COSINE_GAIN, _PLACE_GAIN, _EXCESS_GAINS = 5.0, 3.5, np.array([8, 3, 1], np.float32)


class _Vector(NamedTuple):
    """The parts of a face's vector, in their order.

    Attributes:
        robust: An embedding that ignores what poor conditions change.
        places: Such an embedding of each place alone. Where one place is covered, the others still tell.
        textures: Each place's whitened descriptor. Strangers' are unrelated, unless one thing covers both.
        pixels: The standardised pixel statistics.
        evidence: How far the face is from the training faces.
    """

    plain: Any
    robust: Any
    places: Any
    textures: Any
    pixels: Any
    evidence: Any


@keras.saving.register_keras_serializable("hybrid_tf")
class GuardedIdentitySignal(IdentitySignal):
    """Gives the RBMs the signals that `Architecture.identity_signals` names."""

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        (size, dimensions), regions = self.kernel.shape, self.architecture.identity_regions
        columns = np.split(np.arange(size, dtype=np.int32), np.cumsum(descriptor_sizes(regions))[:-1])
        # The descriptors' columns: of each place at every scale, and at its middle one.
        self._places = [np.concatenate([columns[at] for at in numbers]) for numbers in by_place(regions)]
        self._middles = [columns[at] for at in middle_regions(regions)]
        count = len(self._places)
        shapes = {
            "robust_mean": (size,),
            "robust_kernel": (size, dimensions),
            "place_kernels": (size, _PLACE_DIMENSIONS),
            # For each embedding, the second moments of the clean and of the poor training faces.
            "moments": (2, 2, dimensions, dimensions),
            "whitening": (sum(map(len, self._middles)), _TEXTURE_COMPONENTS),
            "novelty_scaling": (2, count),
            "pixel_scaling": (2, 2 * count + 1),
            "evidence_scaling": (2, _EVIDENCE),
        }
        for name, shape in shapes.items():
            setattr(self, name, self.add_weight(shape, "zeros", trainable=False, name=name))

    @property
    def _widths(self) -> _Vector:
        whole, count = self.kernel.shape[1], len(self._places)
        return _Vector(
            whole, whole, count * _PLACE_DIMENSIONS, count * _TEXTURE_COMPONENTS, 2 * count + 1, _EVIDENCE
        )

    @property
    def dimensions(self) -> int:
        return sum(self._widths)

    def describe(self, crops: Mapping[str, Any], landmarks: Any) -> Any:
        """The descriptors, and after them the pixel statistics."""
        pixels = pixel_statistics(crops, self.architecture.identity_regions)
        return ops.concatenate([super().describe(crops, landmarks), pixels], axis=1)

    def _apart(self, described: Any) -> tuple[Any, Any]:
        return described[:, : self.kernel.shape[0]], described[:, self.kernel.shape[0] :]

    def embed(self, crops: Mapping[str, Any], landmarks: Any) -> Any:
        descriptors, pixels = self._apart(self.describe(crops, landmarks))
        embeddings, textures, sizes = self._parts(descriptors)
        places = _each_place(descriptors - self.robust_mean, self._places, self.place_kernels)
        return ops.concatenate(
            [
                *embeddings,
                *(ops.reshape(_unit_rows(x), (-1, x.shape[1] * x.shape[2])) for x in (places, textures)),
                _standardised(pixels, self.pixel_scaling),
                _standardised(self._evidence(embeddings, sizes), self.evidence_scaling),
            ],
            axis=1,
        )

    def _parts(self, descriptors: Any) -> tuple[list[Any], Any, Any]:
        """Both embeddings, the textures [B, P, T], and their log sizes [B, P]."""
        centred = descriptors - self.robust_mean
        embeddings = [self.project(descriptors), unit_length(ops.matmul(centred, self.robust_kernel))]
        textures = _each_place(centred, self._middles, self.whitening)
        return embeddings, textures, ops.log(ops.mean(ops.square(textures), axis=2) + 1e-3)

    def _evidence(self, embeddings: list[Any], sizes: Any) -> Any:
        both = ops.stack(embeddings)[:, None]
        # A face's mean square cosine with a cohort is a quadratic form in that cohort's moments.
        squares = ops.sum(ops.matmul(both, self.moments) * both, axis=3)
        cohorts = ops.transpose(ops.reshape(ops.sqrt(ops.relu(squares) + 1e-6), (4, -1)))
        return ops.concatenate([cohorts, _spread(_standardised(sizes, self.novelty_scaling))], axis=1)

    def _split(self, vectors: Any) -> _Vector:
        return _Vector(*ops.split(vectors, np.cumsum(self._widths)[:-1].tolist(), axis=1))

    def _by_place(self, joined: Any) -> Any:
        return ops.reshape(joined, (-1, len(self._places), joined.shape[1] // len(self._places)))

    def compare(self, a: Any, b: Any) -> Any:
        a, b = self._split(a), self._split(b)
        signals = [
            super().compare(a.plain, b.plain),
            _COSINE_GAIN * ops.sum(a.robust * b.robust, axis=1, keepdims=True),
            _COSINE_GAIN * _spread(ops.sum(self._by_place(a.textures * b.textures), axis=2)),
            (a.evidence + b.evidence) / 2,
            _EXCESS_GAINS * shared_excess(a.pixels, b.pixels),
            _PLACE_GAIN * ops.sum(self._by_place(a.places * b.places), axis=2),
        ]
        return ops.concatenate(signals, axis=1)

    def pooled(self, vectors: Any) -> Any:
        """A face counts for less the more unusual one of its places is."""
        shares = ops.softmax(-self._split(vectors).evidence[None, :, GUARD_EVIDENCE.index("highest novelty")])
        plain, robust, places, textures, *others = self._split(ops.matmul(shares, vectors))
        directions = [plain[:, None], robust[:, None], self._by_place(places), self._by_place(textures)]
        return ops.concatenate([*(ops.reshape(_unit_rows(x), (1, -1)) for x in directions), *others], axis=1)

    def fit(
        self, descriptors: np.ndarray, people: np.ndarray, poor: np.ndarray | None = None
    ) -> Discriminants:
        descriptors, pixels = self._apart(descriptors)
        poor = descriptors if poor is None else self._apart(poor)[0]
        discriminants, places = super().fit(descriptors, people), by_place(self.architecture.identity_regions)
        changes = discriminants.changes(poor)
        self.robust_mean.assign(discriminants.mean)
        self.robust_kernel.assign(discriminants.kernel(self.kernel.shape[1], changes))
        self.place_kernels.assign(
            np.vstack([discriminants.kernel(_PLACE_DIMENSIONS, changes, regions) for regions in places])
        )
        blocks = (descriptors[:, columns] for columns in self._middles)
        self.whitening.assign(np.vstack([fit_whitening(block, _TEXTURE_COMPONENTS) for block in blocks]))
        self.pixel_scaling.assign(_scaling(pixels, _LEAST_PIXEL_DEVIATION))
        (clean, sizes), (spoiled, spoiled_sizes) = self._sampled(descriptors), self._sampled(poor)
        self.moments.assign([[x.T @ x / len(x) for x in both] for both in zip(clean, spoiled, strict=True)])
        self.novelty_scaling.assign(_scaling(sizes, _LEAST_SIZE_DEVIATION))
        evidence = [self._evidence(*each) for each in ((clean, sizes), (spoiled, spoiled_sizes))]
        self.evidence_scaling.assign(
            _scaling(np.vstack(list(map(ops.convert_to_numpy, evidence))), _LEAST_EVIDENCE_DEVIATIONS)
        )
        return discriminants

    def adapt(self, descriptors: np.ndarray, people: np.ndarray) -> None:
        super().adapt(self._apart(descriptors)[0], people)

    def _sampled(self, descriptors: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """A few thousand faces are enough for means."""
        embeddings, _, sizes = self._parts(ops.cast(descriptors[:: 1 + len(descriptors) // 6_000], "float32"))
        return list(map(ops.convert_to_numpy, embeddings)), ops.convert_to_numpy(sizes)


def _each_place(descriptors: Any, places: list[np.ndarray], kernels: Any) -> Any:
    """[B, P, D]: each place's columns times its kernel. The `kernels` are stacked by rows."""
    edges = np.cumsum([len(columns) for columns in places])[:-1].tolist()
    parts = zip(places, ops.split(kernels, edges) if edges else [kernels], strict=True)
    return ops.stack([ops.matmul(ops.take(descriptors, at, axis=1), kernel) for at, kernel in parts], axis=1)


def _unit_rows(values: Any) -> Any:
    """Of [B, P, D], as `unit_length` does for each place."""
    return ops.reshape(unit_length(ops.reshape(values, (-1, values.shape[2]))), (-1, *values.shape[1:]))


def _spread(values: Any) -> Any:
    """The highest, mean and lowest [B, 3] over the places, so that it is all one where a face is covered."""
    return ops.stack([reduce(values, axis=1) for reduce in (ops.max, ops.mean, ops.min)], axis=1)


def _scaling(values: np.ndarray, least_deviation: Any) -> np.ndarray:
    return np.stack([values.mean(axis=0), 1 / np.maximum(values.std(axis=0), least_deviation)])


def _standardised(values: Any, scaling: Any) -> Any:
    return (values - scaling[0]) * scaling[1]
