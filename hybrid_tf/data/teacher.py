"""A model whose embeddings a student learns, and how they become the student's targets."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from hybrid_tf.convnets.regions import crop_regions
from hybrid_tf.data.split import FACES_SPEC, FaceSplit
from hybrid_tf.encoders.precision import fastest_dtype
from hybrid_tf.errors import ModelError
from hybrid_tf.faces.geometry import Region
from hybrid_tf.model.embedders.network import EmbedderNetwork
from hybrid_tf.model.embedders.sources import read_embedder
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.presets.embedder import WEIGHT_PREFIX, Channels, PixelRange, Pretrained
from hybrid_tf.presets.encoder import EMBEDDING_SIZE, Encoder
from hybrid_tf.presets.folder import Preset
from hybrid_tf.presets.names import model_folder
from hybrid_tf.presets.seen import UNKNOWN_PEOPLE, Seen

_BATCH_SIZE = 16


class Teacher:
    """Embeds aligned faces. A pretrained network does so in one pass, without their mirror images.

    Args:
        source: A preset, a model folder, an ONNX file or its address on a hub.
        channels, pixel_range: What an ONNX file takes as its input.

    Attributes:
        encoder: Its encoder, where it was a student itself. Its embeddings are then targets as they stand.
        seen: Whom it has seen, and so passes on to its student.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        channels: Channels = "rgb",
        pixel_range: PixelRange | None = None,
    ) -> None:
        # Workers have their own working folder.
        self.source = str(Path(source).resolve()) if Path(source).exists() else os.fspath(source)
        self._input = channels, pixel_range
        self.encoder: Encoder | None = None
        self.seen: tuple[Seen, ...] = (UNKNOWN_PEOPLE,)
        if not model_folder(source).is_dir():
            self._take_network(read_embedder(self.source, channels, pixel_range))
            return
        preset = Preset.read(source)
        architecture = preset.info.architecture
        if embedder := architecture.embedder:
            weights = {name.removeprefix(f"hybrid0/{WEIGHT_PREFIX}"): x for name, x in preset.weights.items()}
            self._take_network(Pretrained(embedder, weights))
            return
        if not (architecture.identity and (signal := Hybrid.from_stored(preset).identity)):
            raise ModelError(
                f"{source}: has no embedding of one face to teach; choose another, such as bundled"
            )
        self.name, self.fingerprint, self.seen = preset.name, preset.encoder, preset.info.seen
        self.encoder, width = architecture.encoder, architecture.identity.dimensions
        self._trace(lambda *faces: signal.embed(*faces)[:, :width], architecture.identity_regions)

    def _take_network(self, pretrained: Pretrained) -> None:
        embedder = pretrained.embedder
        self.name, self.fingerprint = embedder.name, embedder.sha256
        network = EmbedderNetwork(embedder, dtype=fastest_dtype()).with_weights(pretrained.weights)
        self._trace(lambda crops, _: network(crops["chip"])[0], (embedder.chip,))

    def _trace(self, embed: Callable[[Any, Any], Any], regions: tuple[Region, ...]) -> None:
        @tf.function(input_signature=FACES_SPEC, autograph=False)
        def traced(images: tf.Tensor, landmarks: tf.Tensor) -> tf.Tensor:
            return tf.cast(embed(crop_regions(images, landmarks, regions), landmarks), tf.float32)

        self._embed = traced

    def __call__(self, faces: FaceSplit) -> np.ndarray:
        """The embeddings [N, E], of unit length."""
        batches = faces.in_batches(_BATCH_SIZE)
        return _unit(np.concatenate([self._embed(faces.images[x], faces.landmarks[x]) for x in batches]))

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker reads it again."""
        return Teacher, (self.source, *self._input)


class Targets(NamedTuple):
    """From a teacher's embeddings [N, E] to their principal components [N, 128], at unit length."""

    centre: np.ndarray
    projection: np.ndarray

    @classmethod
    def fit(cls, embeddings: np.ndarray) -> "Targets":
        components = np.linalg.eigh(np.cov(embeddings.T))[1][:, ::-1]
        return cls(embeddings.mean(axis=0), components @ np.eye(len(components), EMBEDDING_SIZE))

    @classmethod
    def unchanged(cls) -> "Targets":
        return cls(np.zeros(EMBEDDING_SIZE), np.eye(EMBEDDING_SIZE))

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        return _unit((embeddings - self.centre) @ self.projection).astype(np.float32)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)
