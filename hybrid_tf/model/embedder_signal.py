"""The identity branch of a model that has a face network: a pretrained embedder, or an encoder."""

from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from hybrid_tf.encoders.network import EncoderNetwork
from hybrid_tf.model.clusters import NEAREST_CLUSTERS, cluster_means, clusters_of, nearness
from hybrid_tf.model.embedders.network import EmbedderNetwork
from hybrid_tf.model.local_spread import LocalSpread, StudentSpread
from hybrid_tf.model.part import Part
from hybrid_tf.presets.architecture import EMBEDDER_EVIDENCE, Architecture
from hybrid_tf.presets.embedder import WEIGHT_PREFIX, Embedder
from hybrid_tf.presets.encoder import ENCODER_PREFIX

_EVIDENCE = len(EMBEDDER_EVIDENCE)
_CLUSTERS = 256
_RIDGE = 0.05
# The few faces of a small collection hardly differ in these measures.
_LEAST_DEVIATION = 0.01
# A likeness of zero lies this many standard deviations nearer than the average stranger.
_MARGIN = 2.7
# A mean lies nearer to everyone. At 1, it is moved back out to where the faces lie, and more strangers still
# match it than match one face.
_STRETCH = 1.5


@keras.saving.register_keras_serializable("hybrid_tf")
class EmbedderSignal(Part, keras.Layer):
    """Gives the RBMs five signals [B, 5]: the likeness of two embeddings, and the faces' mean evidence.

    The inputs are as for IdentitySignal. A face's vector is its embedding, of unit length, and then its
    evidence, from which the RBMs learn to ask more of a common or a poor face.

    Attributes:
        spread: What the likeness takes off the distance, or None. It is no part of a face's vector.
    """

    def __init__(self, architecture: Architecture, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"trainable": False})
        if not (network := architecture.face_network):
            raise ValueError(
                f"Expected an architecture with a face network. Received: {architecture.identity}"
            )
        self.architecture, self._width = architecture, network.dimensions
        self.output_shape = (None, len(architecture.identity_signals))
        if isinstance(network, Embedder):
            self.network, self._prefix = EmbedderNetwork(network, name="embedder"), WEIGHT_PREFIX
        else:
            self.network, self._prefix = EncoderNetwork(network, "zeros", name="encoder"), ENCODER_PREFIX
            self.network.trainable = False
        spread = StudentSpread if architecture.encoder else LocalSpread
        self.spread = spread(self._width, name="spread") if architecture.local_spread else None
        shapes = {
            # The centres of clusters of the clean and of the poor training faces.
            "cohorts": (2, _CLUSTERS, self._width),
            "centre": (self._width,),
            # A linear estimate, from the network's inner activations, of how far a condition moves a face.
            "drift": (self.network.summary_size,),
            # Novelty is how far those activations are from clean faces'. It also finds untrained conditions.
            "summary_scaling": (2, self.network.summary_size),
            "likeness_scaling": (2,),
            "evidence_scaling": (2, _EVIDENCE),
        }
        self._fitted = {
            name: self.add_weight(shape, "zeros", trainable=False, name=name)
            for name, shape in shapes.items()
        }
        self.built = True

    @property
    def dimensions(self) -> int:
        return self._width + _EVIDENCE

    def describe(self, crops: Mapping[str, Any], landmarks: Any) -> Any:
        """The embedding and the summary of the activations, each averaged with the mirror image's."""
        chips = crops["chip"]
        outputs = self.network(ops.concatenate([chips, ops.flip(chips, axis=2)]))
        embeddings, summaries = (sum(ops.split(each, 2)) / 2 for each in outputs)
        return ops.concatenate([ops.normalize(embeddings), summaries], axis=1)

    def embed(self, crops: Mapping[str, Any], landmarks: Any) -> Any:
        descriptors, scaling = self.describe(crops, landmarks), self._fitted["evidence_scaling"]
        evidence = (self._evidence(descriptors) - scaling[0]) * scaling[1]
        return ops.concatenate([descriptors[:, : self._width], evidence], axis=1)

    def _evidence(self, descriptors: Any) -> Any:
        embeddings, summaries = descriptors[:, : self._width], descriptors[:, self._width :]
        columns = []
        for cohort in ops.unstack(ops.convert_to_tensor(self._fitted["cohorts"])):
            columns.append(ops.mean(ops.top_k(nearness(embeddings, cohort), NEAREST_CLUSTERS)[0], axis=1))
        scaling = self._fitted["summary_scaling"]
        novelty = ops.log(ops.mean(ops.square((summaries - scaling[0]) / scaling[1]), axis=1) + 1e-3)
        return ops.stack([*columns, ops.sum(summaries * self._fitted["drift"], axis=1), novelty], axis=1)

    def compare(self, a: Any, b: Any) -> Any:
        width, scaling = self._width, self._fitted["likeness_scaling"]
        distance = _lengths(a[:, :width] - b[:, :width])
        if self.spread:
            distance -= (self.spread(a[:, :width]) + self.spread(b[:, :width])) / 2
        return ops.concatenate([(scaling[0] - distance) * scaling[1], (a[:, width:] + b[:, width:]) / 2], 1)

    def call(self, crops: Mapping[str, Any], landmarks: Any) -> Any:
        return self.compare(*ops.split(self.embed(crops, landmarks), 2))

    def pooled(self, vectors: Any) -> Any:
        """A face counts for less the further a poor condition has moved it."""
        shares = ops.softmax(-vectors[None, :, self._width + EMBEDDER_EVIDENCE.index("drift")])
        centre, mean = self._fitted["centre"], ops.matmul(shares, vectors)
        radius, offset = (
            ops.matmul(shares, _lengths(vectors[:, : self._width] - centre)),
            mean[:, : self._width] - centre,
        )
        stretch = ((radius + 1e-6) / (_lengths(offset) + 1e-6)) ** _STRETCH
        return ops.concatenate([centre + stretch * offset, mean[:, self._width :]], axis=1)

    def search_keys(self, vectors: Any) -> Any:
        embeddings = vectors[:, : self._width]
        return ops.concatenate([embeddings, -ops.square(_lengths(embeddings)) / 2], axis=1)

    @property
    def is_fitted(self) -> bool:
        return bool(self._fitted["likeness_scaling"].numpy().any())

    def fit(self, descriptors: np.ndarray, people: np.ndarray, poor: np.ndarray | None = None) -> None:
        faces = np.vstack([descriptors, descriptors if poor is None else poor], dtype=np.float32)
        embeddings, summaries = np.split(faces, [self._width], axis=1)
        clean, spoiled = np.split(embeddings, [len(people)])
        drifts = np.linalg.norm(embeddings - np.resize(clean, embeddings.shape), axis=1)
        self._fitted["cohorts"].assign([_cluster_centres(clean), _cluster_centres(spoiled)])
        self._fitted["centre"].assign(clean.mean(axis=0))
        self._fitted["drift"].assign(_ridge_weights(summaries, drifts))
        usual = summaries[: len(people)]
        self._fitted["summary_scaling"].assign(np.stack([usual.mean(axis=0), _deviations(usual)]))

        a, b = np.random.default_rng(0).integers(len(people), size=(2, 20_000))
        strangers = np.linalg.norm(clean[a] - clean[b], axis=1)[people[a] != people[b]]
        deviation = max(float(strangers.std()), _LEAST_DEVIATION)
        self._fitted["likeness_scaling"].assign([strangers.mean() - _MARGIN * deviation, 1 / deviation])
        evidence = ops.convert_to_numpy(self._evidence(faces))
        scale = 1 / np.maximum(evidence.std(axis=0), _LEAST_DEVIATION)
        self._fitted["evidence_scaling"].assign(np.stack([evidence.mean(axis=0), scale]))

    def fitted_weights(self) -> list[keras.Variable]:
        return list(self._fitted.values())

    def named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        yield from ((f"identity/{name}", weight) for name, weight in self._fitted.items())
        yield from ((f"{self._prefix}{name}", weight) for name, weight in self.network.named_weights())
        yield from ((f"spread/{each.name}", each) for each in (self.spread.weights if self.spread else ()))


def _cluster_centres(points: np.ndarray) -> np.ndarray:
    return cluster_means(points, clusters_of(points, _CLUSTERS), _CLUSTERS)


def _deviations(columns: np.ndarray) -> np.ndarray:
    """Not near zero, even for a channel that never fires."""
    return columns.std(axis=0) + 0.01 * columns.std() + 1e-4


def _lengths(rows: Any) -> Any:
    return ops.sqrt(ops.sum(ops.square(rows), axis=1, keepdims=True))


def _ridge_weights(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import Ridge  # Slow to import.

    deviations, strength = _deviations(inputs), _RIDGE * max(len(inputs), 10 * inputs.shape[1])
    return Ridge(strength).fit(inputs / deviations, targets).coef_ / deviations
