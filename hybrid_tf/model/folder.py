"""A model folder: `model.json` beside `weights.npz`. Neither can hold code."""

import hashlib
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from hybrid_tf.errors import ModelError
from hybrid_tf.model.architecture import Network
from hybrid_tf.model.convnet import convnet_template, named_convnet_weights
from hybrid_tf.model.hybrid import Heads, Hybrid
from hybrid_tf.model.identity import IdentitySignal
from hybrid_tf.model.manifest import MANIFEST_FILE, Manifest
from hybrid_tf.storage import read_arrays, staged, write_arrays

_WEIGHTS = "weights.npz"
MODEL_FILES = (MANIFEST_FILE, _WEIGHTS)


@dataclass(frozen=True)
class TrainedModel:
    """`weights` are float16, which halves the folder, and are named as it stores them."""

    manifest: Manifest
    weights: dict[str, np.ndarray]

    @classmethod
    def of(cls, manifest: Manifest, hybrids: Sequence[Hybrid]) -> "TrainedModel":
        weights = {
            f"hybrid{index}/{name}": weight.numpy().astype(np.float16)
            for index, hybrid in enumerate(hybrids)
            for name, weight in hybrid.named_weights()
        }
        return cls(manifest, weights)

    @property
    def fingerprint(self) -> str:
        """Of the weights."""
        return hashlib.sha256(
            b"".join(self.weights[name].tobytes() for name in sorted(self.weights))
        ).hexdigest()

    def convnet_weights(self, hybrid: int) -> list[list[np.ndarray]]:
        """Each network's, in the order of `get_weights`."""
        return [
            [self._array(hybrid, name).astype(np.float32) for name, _ in _template_weights(network)]
            for network in self.manifest.architecture.networks
        ]

    def heads(self, hybrid: int) -> Heads:
        heads = Heads(self.manifest.architecture, self.manifest.architecture.heads)
        self._assign(hybrid, heads.named_weights())
        return heads

    def identity(self, hybrid: int) -> IdentitySignal | None:
        if not self.manifest.architecture.identity:
            return None
        signal = IdentitySignal(self.manifest.architecture)
        self._assign(hybrid, signal.named_weights())
        return signal

    def _assign(self, hybrid: int, weights: Iterable[tuple[str, keras.Variable]]) -> None:
        for name, weight in weights:
            weight.assign(self._array(hybrid, name).astype(np.float32))

    def _array(self, hybrid: int, name: str) -> np.ndarray:
        return self.weights[f"hybrid{hybrid}/{name}"]

    def save(self, folder: Path) -> None:
        with staged(folder) as draft:
            self.manifest.write(draft)
            write_arrays(draft / _WEIGHTS, self.weights)

    @classmethod
    def load(cls, folder: Path) -> "TrainedModel":
        manifest = Manifest.read(folder)
        try:
            model = cls(manifest, read_arrays(folder / _WEIGHTS))
            model._check()
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
            raise ModelError(
                f"{folder / _WEIGHTS}: missing, damaged or from another model; copy the model folder again"
            ) from None
        return model

    def _check(self) -> None:
        architecture = self.manifest.architecture
        expected = [named for network in architecture.networks for named in _template_weights(network)]
        expected += Heads(architecture, architecture.heads).named_weights()
        if architecture.identity:
            expected += IdentitySignal(architecture).named_weights()
        for hybrid in range(architecture.hybrids):
            for name, weight in expected:
                if np.asarray_chkfinite(self._array(hybrid, name)).shape != weight.shape:
                    raise ValueError(name)


def _template_weights(network: Network) -> list[tuple[str, keras.Variable]]:
    return list(named_convnet_weights(network.name, convnet_template(network.structure, network.crop_shape)))
