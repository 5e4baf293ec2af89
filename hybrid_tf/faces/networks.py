"""The graphs that find and assess faces. MTCNN's (Zhang et al., 2016) take the `mtcnn` package's weights."""

import functools
import importlib.metadata
from pathlib import Path

import joblib
import numpy as np

from hybrid_tf.graph import GRAPHS_FILE, Graph, read_graphs

FACE_GRAPHS = Path(__file__).with_name(GRAPHS_FILE)


@functools.cache
def mtcnn_weights() -> dict[str, np.ndarray]:
    """By names such as "pnet/0", in the order of their layers."""
    # Importing the package would load TensorFlow, and its loader unpickles from the working directory.
    # Looking for the module would find a user's own mtcnn.py first.
    weights = Path(str(importlib.metadata.distribution("mtcnn").locate_file("mtcnn/assets/weights")))
    return {
        f"{network}/{number}": array
        for network in ("pnet", "rnet", "onet")
        for number, array in enumerate(joblib.load(weights / f"{network}.lz4"))
    }


@functools.cache
def face_graph(name: str) -> Graph:
    """`export/face_graphs.py` defines them."""
    return Graph(read_graphs(FACE_GRAPHS)[0][name], mtcnn_weights())
