"""A model folder: `model.json`, `weights.npz` and `graphs.zip`. None of them can hold code."""

import functools
import hashlib
import os
import shutil
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from hybrid_tf.errors import HybridTFError, MissingExtraError, ModelError
from hybrid_tf.graph import GRAPHS_FILE, write_graphs
from hybrid_tf.presets import dlib_file
from hybrid_tf.presets.dlib_resnet import read_dlib_resnet
from hybrid_tf.presets.embedder import WEIGHT_PREFIX
from hybrid_tf.presets.graphs import graphs_key, graphs_of
from hybrid_tf.presets.info import INFO_FILE, ModelInfo
from hybrid_tf.presets.migrations import with_cohort_statistics
from hybrid_tf.presets.names import PRESETS, model_folder, model_name, model_source
from hybrid_tf.storage import read_arrays, staged, write_arrays

WEIGHTS_FILE = "weights.npz"
MODEL_FILES = (INFO_FILE, WEIGHTS_FILE, GRAPHS_FILE)

# By name. All but an embedder's are float16, which halves the folder.
Weights = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Preset:
    """A trained model as plain data. `source` is the preset's name or the folder that it was read from."""

    info: ModelInfo
    weights: Weights = field(repr=False)
    source: str | None = None

    def __post_init__(self) -> None:
        # Completes the migration from format 2, whose templates name the hash of all the weights.
        if self.info.former_templates is None:
            vars(self)["info"] = replace(self.info, former_templates={self.fingerprint: self.encoder})

    @classmethod
    def read(cls, model: str | os.PathLike[str] | None) -> "Preset":
        info = ModelInfo.read(folder := model_folder(model))
        return cls(info, _with_embedder_weights(info, read_weights(folder)), model_source(folder))

    @functools.cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.weights)

    @functools.cached_property
    def encoder(self) -> str:
        """The fingerprint of what makes a template: its vector's weights, and whether it has pixels."""
        prefixes = "hybrid0/identity/", f"hybrid0/{WEIGHT_PREFIX}"
        weights = {name: array for name, array in self.weights.items() if name.startswith(prefixes)}
        return fingerprint_of(weights | {"pixels": np.array([bool(self.info.architecture.networks)])})

    @functools.cached_property
    def template_models(self) -> tuple[str, ...]:
        """Every fingerprint that a template made by this model's weights may name."""
        former = (self.info.former_templates or {}).items()
        return self.encoder, *(old for old, encoder in former if encoder == self.encoder)

    @functools.cached_property
    def name(self) -> str:
        return model_name(self.source, lambda: self.fingerprint)

    @property
    def folder(self) -> Path | None:
        return PRESETS.get(self.source, Path(self.source)) if self.source else None

    def damaged(self) -> ModelError:
        return _damaged_weights(self.folder or Path())

    def write(self, folder: Path) -> None:
        """Replaces a folder that holds a model and nothing else, and refuses any other that is not empty."""
        folder, architecture = folder.resolve(), self.info.architecture
        names = {path.name for path in folder.glob("*")}
        if folder.is_file() or (names and names | {GRAPHS_FILE} != set(MODEL_FILES)):
            raise HybridTFError(f"{folder}: holds something other than a model alone; choose another folder")
        if spoiled := [name for name, array in self.weights.items() if not np.isfinite(array).all()]:
            raise HybridTFError(
                f"{folder}: not saved, as {spoiled[0]} has diverged; fit at a lower learning rate"
            )
        with staged(folder) as draft:
            self.info.write(draft)
            write_arrays(draft / WEIGHTS_FILE, self.weights)
            with suppress(MissingExtraError):  # On JAX alone. Its first use beside TensorFlow converts it.
                write_graphs(
                    draft / GRAPHS_FILE, graphs_of(architecture, self.folder), graphs_key(architecture)
                )
            if folder.exists():  # Windows renames onto no folder, not even an empty one.
                shutil.move(folder, draft.with_name(f"{draft.name}.replaced"))


def fingerprint_of(weights: Weights) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(np.ascontiguousarray(weights[name]).data)
    return digest.hexdigest()


def _damaged_weights(folder: Path) -> ModelError:
    return ModelError(
        f"{folder / WEIGHTS_FILE}: missing, damaged or from another model; copy the model folder again"
    )


def read_weights(folder: Path) -> Weights:
    try:
        return with_cohort_statistics(read_arrays(folder / WEIGHTS_FILE))
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
        raise _damaged_weights(folder) from None


def _with_embedder_weights(info: ModelInfo, weights: Weights) -> Weights:
    """The preset dlib_resnet holds only what we fitted. The rest comes from its maker."""
    embedder = info.architecture.embedder
    if not (embedder and embedder.name == dlib_file.NAME) or any(WEIGHT_PREFIX in name for name in weights):
        return weights
    fetched = read_dlib_resnet(dlib_file.dlib_file()).weights
    return {**weights, **{f"hybrid0/{WEIGHT_PREFIX}{name}": array for name, array in fetched.items()}}
