"""The graphs with which the engine finds and assesses faces. The package holds them, without weights."""

from typing import Any

import tensorflow as tf

from hybrid_tf.export import mtcnn
from hybrid_tf.export.aligned_faces import aligned_fault
from hybrid_tf.export.quality import assess
from hybrid_tf.export.tracing import as_onnx
from hybrid_tf.faces.geometry import CANVAS_SHAPE
from hybrid_tf.faces.networks import mtcnn_weights
from hybrid_tf.graph import StoredGraph

_COUNT, _NUMBER, _BOXES = tf.TensorSpec([], tf.int32), tf.TensorSpec([]), tf.TensorSpec([None, 4])


def face_graphs() -> dict[str, StoredGraph]:
    """Images come as planes, as the engine holds them."""

    def patches(side: int, count: int | None = None) -> dict[str, tf.TensorSpec]:
        return {"patches": tf.TensorSpec([count, 3, side, side])}

    def pixels(planes: tf.Tensor) -> tf.Tensor:
        return tf.transpose(planes, [0, 2, 3, 1])

    face = {"face": tf.TensorSpec(CANVAS_SHAPE, tf.uint8), "landmarks": tf.TensorSpec([5, 2])}
    limits = {"threshold": _NUMBER, "overlap": _NUMBER, "most": _COUNT}
    graphs: dict[str, tuple[Any, Any, Any]] = {
        "propose": (
            lambda weights, level, most: mtcnn.propose(weights, pixels(level[None])[0], most),
            {"level": tf.TensorSpec([3, None, None]), "most": _COUNT},
            ["boxes", "confidence"],
        ),
        "r_net": (lambda weights, x: mtcnn.r_net(weights, pixels(x)), patches(24), ["offsets", "confidence"]),
        "o_net": (
            lambda weights, x: mtcnn.o_net(weights, pixels(x)),
            patches(48),
            ["offsets", "landmarks", "confidence"],
        ),
        "refine": (
            lambda weights, x, square: mtcnn.refine(weights, pixels(x), square),
            patches(48, 1) | {"square": tf.TensorSpec([1, 4])},
            ["box", "landmarks", "confidence"],
        ),
        "survivors": (
            lambda _, *inputs: mtcnn.survivors(*inputs),
            {"boxes": _BOXES, "confidence": tf.TensorSpec([None]), **limits},
            ["kept"],
        ),
        "assess": (lambda _, *x: assess(*x), face | {"box": tf.TensorSpec([4])}, ["quality", "flaw"]),
        "aligned_fault": (aligned_fault, face, ["fault"]),
    }
    shapes = {name: array.shape for name, array in mtcnn_weights().items()}
    return {name: as_onnx(*each, shapes) for name, each in graphs.items()}
