"""Finding an architecture's ONNX graphs. They hold no weights, so its models all share them."""

import hashlib
import importlib
import subprocess
import sys
import tempfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from hybrid_tf.errors import MissingExtraError, ModelError, require_extra
from hybrid_tf.graph import GRAPHS_FILE, StoredGraph, read_graphs, write_graphs
from hybrid_tf.presets.architecture import Architecture, architecture_adapter
from hybrid_tf.presets.names import PRESETS
from hybrid_tf.storage import cache_folder

# Of the graphs' names, inputs and outputs.
FORMAT_VERSION = 1
_EXPORTER = "hybrid_tf.export.model_graphs"
_DAMAGE = OSError, EOFError, ValueError, LookupError, TypeError, RuntimeError, zipfile.BadZipFile, zlib.error


def graphs_key(architecture: Architecture) -> str:
    described = architecture_adapter().dump_json(architecture, exclude_defaults=True)
    return f"{FORMAT_VERSION}-{hashlib.sha256(described).hexdigest()[:32]}"


def graphs_of(architecture: Architecture, folder: Path | None = None) -> dict[str, StoredGraph]:
    """Those of the model's `folder` or of a preset. Any others are exported once, into the user's cache."""
    key = graphs_key(architecture)
    own, cached = folder and folder / GRAPHS_FILE, cache_folder() / f"graphs-{key}.zip"
    for path in filter(None, (own, *(each / GRAPHS_FILE for each in PRESETS.values()), cached)):
        try:
            graphs, found = read_graphs(path)
        except _DAMAGE:
            if path == own and path.exists():
                raise ModelError(f"{path}: damaged; copy the model folder again") from None
            continue
        if found == key:
            return graphs
    try:
        require_extra("tensorflow", "tensorflow", "keras", "tf2onnx")
    except MissingExtraError as error:
        raise MissingExtraError(f"{folder or 'the model'}: must be converted once, but {error}") from None
    graphs = _exported(architecture)
    with suppress(OSError):  # Without a cache, they are exported again next time.
        write_graphs(cached, graphs, key)
    return graphs


def _exported(architecture: Architecture) -> dict[str, StoredGraph]:
    """In a process of its own, unless this one runs TensorFlow already: it would take memory and forks."""
    if (keras := sys.modules.get("keras")) and keras.backend.backend() == "tensorflow":
        return importlib.import_module(_EXPORTER).model_graphs(architecture)
    script = f"from hybrid_tf.runtime import *; start_tensorflow(); from {_EXPORTER} import main; main()"
    with tempfile.TemporaryDirectory() as scratch:
        command = sys.executable, "-P", "-c", script, (path := Path(scratch, GRAPHS_FILE))
        done = subprocess.run(
            command, input=architecture_adapter().dump_json(architecture), capture_output=True
        )
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ModelError(f"the model cannot be converted ({cause}); check TensorFlow's installation")
        return read_graphs(path)[0]
