"""Reading an ArcFace-style ONNX file. Only its numbers are taken."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from hybrid_tf.errors import ModelError
from hybrid_tf.model.embedders.onnx_operators import OPERATORS, Value, convert, tensor_values
from hybrid_tf.model.embedders.onnx_outputs import embedding_name
from hybrid_tf.presets.embedder import (
    NO_PADS,
    PIXEL_RANGES,
    Channels,
    Embedder,
    GraphBuilder,
    PixelRange,
    Pretrained,
    chip_region,
)

_MAX_BYTES = 1 << 30
_MAX_CHIP_PIXELS, _MAX_DIMENSIONS, _MAX_VALUES = 512, 4_096, 1 << 26
# The window of our aligned face in which the eyes and mouth lie where ArcFace's chips have them.
_CENTRE, _SIDE = (80.0, 76.5), 138.0


def read_onnx(
    path: Path, channels: Channels, pixel_range: PixelRange | None, file_beside: Callable[[str], Path]
) -> Pretrained:
    """Without a `pixel_range`, the graph's first operator tells it. `file_beside` finds a file of weights."""
    if path.stat().st_size > _MAX_BYTES:
        raise ModelError(f"{path}: larger than {_MAX_BYTES >> 30} GiB; give a smaller embedder")
    content = path.read_bytes()
    try:
        graph = onnx.ModelProto.FromString(content).graph
    except DecodeError:
        graph = onnx.GraphProto()
    if not graph.node:
        raise ModelError(f"{path}: not an ONNX file, or not a whole one; give the network's .onnx file")
    try:
        digest = hashlib.sha256(content)
        for weights in _take_in_weights(graph, file_beside, _MAX_BYTES - len(content)):
            digest.update(weights)
        if channels != "rgb" or pixel_range:
            digest.update(f"{channels} {pixel_range}".encode())
        return _read(graph, path.name, digest.hexdigest(), channels, pixel_range)
    except (ValueError, LookupError, TypeError, ZeroDivisionError) as error:
        cause = error if type(error) is ValueError else "its graph is malformed"
        raise ModelError(f"{path}: {cause}; give an ArcFace-style embedder") from None


def _take_in_weights(graph: Any, file_beside: Callable[[str], Path], room: int) -> Iterator[bytes]:
    """Moves the weights that are in other files into the graph, and yields their bytes."""
    for tensor in graph.initializer:
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            continue
        place = {entry.key: entry.value for entry in tensor.external_data}
        if (name := place["location"]) != PureWindowsPath(name).name:
            raise ValueError(f"it keeps weights in {name!r}, outside its own folder")
        path, offset = file_beside(name), int(place.get("offset", 0))
        length = int(place.get("length", size := path.stat().st_size - offset))
        if offset < 0 or not 0 <= length <= size:
            raise ValueError(f"its file of weights {name} is not whole")
        if (room := room - length) < 0:
            raise ValueError(f"its weights are larger than {_MAX_BYTES >> 30} GiB")
        with path.open("rb") as file:
            file.seek(offset)
            tensor.raw_data, tensor.data_location = file.read(length), onnx.TensorProto.DEFAULT
        yield tensor.raw_data


def _read(
    onnx_graph: Any, name: str, sha256: str, channels: Channels, pixel_range: PixelRange | None
) -> Pretrained:
    values: dict[str, Value] = {tensor.name: tensor_values(tensor) for tensor in onnx_graph.initializer}
    # Old files list their weights among the inputs.
    inputs = [each for each in onnx_graph.input if each.name not in values]
    sizes = [[size.dim_value for size in each.type.tensor_type.shape.dim][1:] for each in inputs]
    side = sizes[0][-1] if sizes and sizes[0] else 0
    if sizes != [[3, side, side]] or not 0 < side <= _MAX_CHIP_PIXELS:
        raise ValueError("it needs one input such as [N, 3, 112, 112]")
    nodes = list(_needed(onnx_graph))[::-1]
    if unknown := {node.op_type for node in nodes if node.domain not in ("", "ai.onnx")} | {
        node.op_type for node in nodes if node.op_type not in OPERATORS
    }:
        raise ValueError(f"it has operators that are not supported: {', '.join(sorted(unknown))}")

    chip = chip_region(_CENTRE, _SIDE, side)
    graph, values[inputs[0].name] = GraphBuilder(chip), 0
    if channels == "bgr":
        values[inputs[0].name] = graph.conv(0, np.eye(3)[::-1, :, None, None], 0.0, (1, 1), NO_PADS)
    readers = Counter(each for node in nodes for each in node.input)
    shared = {len(graph.nodes)}
    for node in nodes:
        value = values[node.output[0]] = convert(graph, node, values, shared)
        if isinstance(value, int) and readers[node.output[0]] > 1:
            shared.add(value)
    *sides, dimensions = graph.shapes[-1]
    if sides != [1, 1] or dimensions > _MAX_DIMENSIONS or max(map(np.prod, graph.shapes)) > _MAX_VALUES:
        raise ValueError(f"its output is no embedding of up to {_MAX_DIMENSIONS:,} numbers")
    weights = graph.weights
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise ValueError("some of its weights are not finite")

    first = next(node for node in nodes if inputs[0].name in node.input)
    while first.op_type == "Identity":
        first = next(node for node in nodes if first.output[0] in node.input)
    scales_itself = first.op_type in ("Sub", "Add", "Mul", "Div")
    mean, scale = PIXEL_RANGES[pixel_range or ("0..255" if scales_itself else "-1..1")]
    embedder = Embedder(name, sha256, chip, (mean, mean, mean), scale, dimensions, tuple(graph.nodes))
    return Pretrained(embedder, weights)


def _needed(graph: Any) -> Iterator[Any]:
    """The nodes that the output depends on, last first, without those that only work out a shape."""
    wanted = {embedding_name(graph)}
    joins = {node.output[0] for node in graph.node if node.op_type == "Concat" and len(node.input) == 2}
    for node in reversed(graph.node):
        if node.output[0] not in wanted:
            continue
        if node.op_type == "Reshape" and node.input[1] in joins:  # PyTorch's x.view(x.size(0), -1)
            node = onnx.helper.make_node("Flatten", node.input[:1], node.output)
        wanted.update(node.input)
        yield node
