"""The fast form of a Hybrid, in two graphs: one for each face, and one for each pair."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from hybrid_tf.data.sampling import Pairs
from hybrid_tf.errors import TemplateError
from hybrid_tf.faces.alignment import FACES_SPEC
from hybrid_tf.faces.regions import Images, crop_regions
from hybrid_tf.inference.fast_features import fast_features
from hybrid_tf.inference.template import MAX_VALUE, Template
from hybrid_tf.model.folder import encoder_fingerprint
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.model.presets import model_name
from hybrid_tf.runtime import map_in_threads
from hybrid_tf.verdict import Face

PAIR_BATCH_SIZE = 16
_FACE_BATCH_SIZE = 16
_PAIR_BATCH_SIZE_WITHOUT_CONVNETS = 4_096

# A batch of templates: their `vectors` and, for a model with ConvNets, `images` and `landmarks`.
Encoded = Mapping[str, Any]


class Scores(NamedTuple):
    probability: Any  # [B]
    head_votes: Any  # [B, 2 × heads, 2]: log p(y | x), for the two orders of the faces in turn
    region_votes: Any  # [B, R]: each ConvNet's own output, from -1 (different) to 1 (same)
    identity: Any  # [B, 1]: the identity signal's likeness; [B, 0] for a model without one


class Scorer:
    """It computes with the model's own variables, so the model must not be fitted any further.

    Attributes:
        encoder: The fingerprint of the weights that make templates, which its own templates name.
        template_models: Every fingerprint that a template made by those weights may name.
        source: The preset or folder that holds these weights, or None.
        name: What results call the model.
        embed: The graph from aligned faces and their landmarks to vectors [B, D].
        score: The graph from two Encoded batches to Scores.
    """

    def __init__(self, model: Hybrid) -> None:
        weights = model.stored_weights()
        self.model, (self.info, self.fingerprint) = model, model.info_and_fingerprint(weights)
        self.encoder = encoder_fingerprint(model.architecture, weights)
        former = (self.info.former_templates or {}).items()
        self.template_models = (self.encoder, *(old for old, encoder in former if encoder == self.encoder))
        self.source = model.source_of(self.fingerprint)
        self.name = model_name(self.source, self.fingerprint)
        self._pair_batch_size = PAIR_BATCH_SIZE if model.convnets else _PAIR_BATCH_SIZE_WITHOUT_CONVNETS
        self.dimensions = model.identity.dimensions if model.identity else 0
        spec = self.encoded(*FACES_SPEC, tf.TensorSpec([None, self.dimensions]))
        self.embed = tf.function(self._embed, FACES_SPEC, autograph=False)
        self.score = tf.function(self._score, [spec, spec], autograph=False)

    def encoded(self, images: Any, landmarks: Any, vectors: Any) -> Encoded:
        pixels = {"images": images, "landmarks": landmarks} if self.model.convnets else {}
        return {"vectors": vectors, **pixels}

    def encode(self, faces: Sequence[Face]) -> list[Template]:
        """Takes faces that hold their pixels."""
        return list(map(self.template, faces, self.vectors(*_stacked_pixels(faces))))

    def template(self, face: Face, vector: np.ndarray) -> Template:
        return Template(face if self.model.convnets else replace(face, pixels=None), vector, self.encoder)

    def check(self, template: Template, name: str) -> None:
        if template.model not in self.template_models:
            raise TemplateError(
                f"{name}: is a template of another model ({template.model[:12]}, not "
                f"{self.encoder[:12]}); encode its photo again with this one"
            )
        lacks_pixels = self.model.convnets and not template.face.aligned
        if (
            lacks_pixels
            or template.vector.shape != (self.dimensions,)
            or not (np.abs(template.vector) < MAX_VALUE).all()
        ):
            raise TemplateError(f"{name}: is a damaged template; restore it, or encode its photo again")

    def compare(self, pairs: Sequence[tuple[Template, Template]]) -> Iterator[Scores]:
        """Yields each pair's scores, without their first axis."""
        for start in range(0, len(pairs), size := self._pair_batch_size):
            scores = self.score(*map(self._batch, zip(*pairs[start : start + size], strict=True)))
            yield from map(Scores._make, zip(*(part.numpy() for part in scores), strict=True))

    def score_pairs(
        self, images: Images, landmarks: np.ndarray, pairs: Pairs, vectors: np.ndarray | None = None
    ) -> Iterator[Scores]:
        """Yields the scores of numbered pairs of aligned faces, a batch at a time."""
        vectors = self.vectors(images, landmarks) if vectors is None else vectors

        def encoded(faces: np.ndarray) -> Encoded:
            return self.encoded(
                images[faces] if self.model.convnets else None, landmarks[faces], vectors[faces]
            )

        for a, b, _ in pairs.batches(self._pair_batch_size):
            yield Scores(*(part.numpy() for part in self.score(encoded(a), encoded(b))))

    def vectors(self, images: Images, landmarks: np.ndarray) -> np.ndarray:
        def embed(some: np.ndarray) -> tf.Tensor:
            return self.embed(tf.constant(images[some]), tf.constant(landmarks[some]))

        faces = np.arange(len(landmarks))
        if len(faces) <= _FACE_BATCH_SIZE:
            return embed(faces).numpy()
        batches = np.split(faces, faces[_FACE_BATCH_SIZE::_FACE_BATCH_SIZE])
        return np.concatenate(list(map_in_threads(embed, batches)))

    def _batch(self, templates: Sequence[Template]) -> Encoded:
        faces = [each.face for each in templates]
        images, landmarks = _stacked_pixels(faces) if self.model.convnets else (None, None)
        vectors = np.stack([each.vector for each in templates], dtype=np.float32)
        return tf.nest.map_structure(tf.constant, self.encoded(images, landmarks, vectors))

    def _embed(self, images: tf.Tensor, landmarks: tf.Tensor) -> tf.Tensor:
        if not self.model.identity:
            return landmarks[:, :0, 0]
        crops = crop_regions(images, landmarks, self.info.architecture.identity_regions)
        return self.model.identity.embed(crops, landmarks)

    def _score(self, a: Encoded, b: Encoded) -> Scores:
        model, features = self.model, []
        region_votes = identity = a["vectors"][:, :0]
        if model.convnets:
            images, landmarks = (tf.concat([a[key], b[key]], 0) for key in ("images", "landmarks"))
            crops = crop_regions(images, landmarks, model.architecture.regions)
            features = [fast_features(branch, crops) for branch in model.convnets]
            outputs = [each.region_outputs(x) for each, x in zip(model.convnets, features, strict=True)]
            region_votes = tf.reduce_mean(outputs, axis=(0, 3))
        if model.identity:
            identity = model.identity.compare(a["vectors"], b["vectors"])
        votes = model.classify(features, identity)
        return Scores(model.probability(votes), votes, region_votes, identity[:, :1])


def _stacked_pixels(faces: Sequence[Face]) -> tuple[np.ndarray, np.ndarray]:
    images, landmarks = zip(*(face.aligned or () for face in faces), strict=True)
    return np.stack(images), np.stack(landmarks)
