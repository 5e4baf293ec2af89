"""A model folder: `model.json` beside `weights.npz`. Neither can hold code."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from hybrid_tf.errors import ModelError
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.model.manifest import Manifest
from hybrid_tf.storage import read_arrays, staged, write_arrays

_WEIGHTS = "weights.npz"


@dataclass(frozen=True)
class TrainedModel:
    manifest: Manifest
    hybrids: Sequence[Hybrid]

    def named_weights(self) -> dict[str, keras.Variable]:
        return {
            f"hybrid{index}/{name}": weight
            for index, hybrid in enumerate(self.hybrids)
            for name, weight in hybrid.named_weights()
        }

    def save(self, folder: Path) -> None:
        """Weights are stored as float16, which halves the folder."""
        weights = {name: weight.numpy().astype(np.float16) for name, weight in self.named_weights().items()}
        with staged(folder) as draft:
            self.manifest.write(draft)
            write_arrays(draft / _WEIGHTS, weights)

    @classmethod
    def load(cls, folder: Path) -> "TrainedModel":
        manifest = Manifest.read(folder)
        try:
            stored = read_arrays(folder / _WEIGHTS)
            model = cls(
                manifest, [Hybrid(manifest.architecture) for _ in range(manifest.architecture.hybrids)]
            )
            for name, weight in model.named_weights().items():
                weight.assign(np.asarray_chkfinite(stored[name], np.float32))
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
            raise ModelError(
                f"{folder / _WEIGHTS}: missing, damaged or from another model; copy the model folder again"
            ) from None
        return model
