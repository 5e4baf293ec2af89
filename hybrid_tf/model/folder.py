"""A model folder: `model.json` beside `weights.npz`. Neither can hold code."""

import hashlib
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from hybrid_tf.errors import HybridTFError, ModelError
from hybrid_tf.model.architecture import Architecture
from hybrid_tf.model.embedders import dlib_file
from hybrid_tf.model.embedders.graph import WEIGHT_PREFIX
from hybrid_tf.model.embedders.sources import read_embedder
from hybrid_tf.model.info import INFO_FILE, ModelInfo
from hybrid_tf.model.migrations import with_cohort_statistics
from hybrid_tf.storage import read_arrays, staged, write_arrays

WEIGHTS_FILE = "weights.npz"
MODEL_FILES = (INFO_FILE, WEIGHTS_FILE)

# By name. All but an embedder's are float16, which halves the folder.
Weights = Mapping[str, np.ndarray]


def fingerprint_of(weights: Weights) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(np.ascontiguousarray(weights[name]).data)
    return digest.hexdigest()


def encoder_fingerprint(architecture: Architecture, weights: Weights) -> str:
    """Of what makes a template: the weights behind its vector, and whether it holds the face's pixels."""
    prefixes = "hybrid0/identity/", f"hybrid0/{WEIGHT_PREFIX}"
    encoder = {name: array for name, array in weights.items() if name.startswith(prefixes)}
    return fingerprint_of(encoder | {"pixels": np.array([bool(architecture.networks)])})


def damaged_weights(folder: Path) -> ModelError:
    return ModelError(
        f"{folder / WEIGHTS_FILE}: missing, damaged or from another model; copy the model folder again"
    )


def read_weights(folder: Path) -> Weights:
    try:
        return with_cohort_statistics(read_arrays(folder / WEIGHTS_FILE))
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
        raise damaged_weights(folder) from None


def with_embedder_weights(info: ModelInfo, weights: Weights) -> Weights:
    """The preset dlib_resnet holds only what we fitted. The rest comes from its maker."""
    embedder = info.architecture.embedder
    if not (embedder and embedder.name == dlib_file.NAME) or any(WEIGHT_PREFIX in name for name in weights):
        return weights
    fetched = read_embedder(embedder.name).weights
    return {**weights, **{f"hybrid0/{WEIGHT_PREFIX}{name}": array for name, array in fetched.items()}}


def write_model_folder(folder: Path, info: ModelInfo, weights: Weights) -> None:
    """Replaces a folder that holds a model and nothing else, and refuses any other that is not empty."""
    folder = folder.resolve()
    names = {path.name for path in folder.glob("*")}
    if folder.is_file() or (names and names != set(MODEL_FILES)):
        raise HybridTFError(f"{folder}: holds something other than a model alone; choose another folder")
    if spoiled := [name for name, array in weights.items() if not np.isfinite(array).all()]:
        raise HybridTFError(
            f"{folder}: not saved, as {spoiled[0]} has diverged; fit at a lower learning rate"
        )
    with staged(folder) as draft:
        info.write(draft)
        write_arrays(draft / WEIGHTS_FILE, weights)
        if folder.exists():  # Windows renames onto no folder, not even an empty one.
            shutil.move(folder, draft.with_name(f"{draft.name}.replaced"))
