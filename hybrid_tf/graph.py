"""Running an exported graph on ONNX Runtime. Graphs are stored without their weights."""

import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from hybrid_tf.storage import staged

GRAPHS_FILE = "graphs.zip"
_INDEX = "index.json"


class StoredGraph(NamedTuple):
    """An ONNX model, and the names of the weights that it lacks."""

    onnx: bytes
    weights: tuple[str, ...]


class Graph:
    """Takes arrays and returns arrays. It starts no thread, so it survives a fork; threads may share it."""

    def __init__(self, stored: StoredGraph, weights: Mapping[str, np.ndarray]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # It would keep a plan for every size of photo.
        # A stranger's graph must not read weights from a file of its choice.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        arrays = (np.asarray_chkfinite(np.ascontiguousarray(weights[x], np.float32)) for x in stored.weights)
        self._weights = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, arrays))
        options.add_external_initializers(list(stored.weights), self._weights)
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            stored.onnx, options, ["CPUExecutionProvider"], enable_fallback=False
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.input_shapes = [each.shape for each in self._session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))


def read_graphs(path: Path) -> tuple[dict[str, StoredGraph], str]:
    """Returns the graphs by name, and the key of what they were exported from."""
    with zipfile.ZipFile(path) as archive:
        index = json.loads(archive.read(_INDEX))
        graphs = {
            name: StoredGraph(archive.read(f"{name}.onnx"), tuple(weights))
            for name, weights in index["weights"].items()
        }
    return graphs, index["key"]


def write_graphs(path: Path, graphs: Mapping[str, StoredGraph], key: str) -> None:
    index = {"key": key, "weights": {name: graph.weights for name, graph in graphs.items()}}
    files = {_INDEX: json.dumps(index).encode(), **{f"{name}.onnx": x.onnx for name, x in graphs.items()}}
    with staged(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
