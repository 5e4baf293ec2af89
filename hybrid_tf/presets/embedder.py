"""A pretrained network as plain data: a list of operations that a model folder stores as JSON."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from hybrid_tf.faces.geometry import Region

Operation = Literal[
    "conv",
    "grouped_conv",
    "dense",
    "affine",
    "add",
    "multiply",
    "relu",
    "prelu",
    "sigmoid",
    "max_pool",
    "average_pool",
    "pad",
    "flatten",
]
Channels = Literal["rgb", "bgr"]
PixelRange = Literal["-1..1", "0..255", "0..1"]
# The mean and the scale that give each.
PIXEL_RANGES = {"-1..1": (127.5, 1 / 127.5), "0..255": (0.0, 1.0), "0..1": (0.0, 1 / 255)}
# Top, left, bottom and right.
Pads = tuple[int, int, int, int]
NO_PADS = (0, 0, 0, 0)
# Of the names under which a model folder stores an embedder's weights.
WEIGHT_PREFIX = "embedder/"
# With more input channels in a group, one large convolution is faster than a depthwise one and a sum.
_MAX_DEPTHWISE_INPUTS = 4


@dataclass(frozen=True)
class Node:
    """One operation on values [B, H, W, C]. Value 0 is the scaled chip, and node i gives value i + 1.

    Attributes:
        shape: The (H, W, C) of what it gives.
        weights: The shape of each of its weights.
        pads: Zeros to add around its input. Those of a "pad" may be negative, which crops.
        channels: For "pad", how many channels of zeros to append. For "grouped_conv", those of one group.
    """

    operation: Operation
    inputs: tuple[int, ...]
    shape: tuple[int, int, int] = (1, 1, 1)
    weights: tuple[tuple[int, ...], ...] = ()
    window: tuple[int, int] = (1, 1)
    strides: tuple[int, int] = (1, 1)
    pads: Pads = NO_PADS
    channels: int = 0


@dataclass(frozen=True)
class Embedder:
    """A network from a face's `chip`, as (RGB - `mean`) × `scale`, to an embedding of `dimensions`.

    Attributes:
        name: "dlib_resnet", or the name of its ONNX file.
        sha256: That of the files that it was read from, and of any input that the user chose.
    """

    name: str
    sha256: str
    chip: Region
    mean: tuple[float, float, float]
    scale: float
    dimensions: int
    nodes: tuple[Node, ...]


class Pretrained(NamedTuple):
    """`weights` are float32, and have the names that `weight_name` gives."""

    embedder: Embedder
    weights: Mapping[str, np.ndarray]


def weight_name(node: int, index: int) -> str:
    return f"node{node}_{index}"


def chip_region(centre: tuple[float, float], side: float, pixels: int) -> Region:
    """A square window on the aligned face."""
    return Region("chip", centre, side, (pixels, pixels, 3), "chip")


class GraphBuilder:
    """Each method adds a node, and returns the number of its value. Sizes that do not fit raise ValueError.

    Attributes:
        shapes: The (H, W, C) of each value.
    """

    def __init__(self, chip: Region) -> None:
        self.shapes: list[tuple[int, int, int]] = [chip.shape]
        self.nodes: list[Node] = []
        self._weights: list[list[np.ndarray]] = []

    @property
    def weights(self) -> dict[str, np.ndarray]:
        return {
            weight_name(node, index): np.ascontiguousarray(array, np.float32)
            for node, arrays in enumerate(self._weights)
            for index, array in enumerate(arrays)
        }

    def conv(
        self, x: int, kernel: np.ndarray, bias: Any, strides: tuple[int, int], pads: Pads, groups: int = 1
    ) -> int:
        """`kernel` is [outputs, inputs of a group, H, W]."""
        outputs, inputs, height, width = kernel.shape
        if inputs * groups != self.shapes[x][2] or min(pads) < 0:
            raise ValueError("a convolution does not fit its input")
        node = Node("conv", (x,), window=(height, width), strides=strides, pads=pads)
        by_group = kernel.reshape(groups, -1, inputs, height, width).transpose(3, 4, 0, 2, 1)
        # Stock TensorFlow has no grouped convolution on a CPU.
        if groups > 1 and inputs <= _MAX_DEPTHWISE_INPUTS:
            node = replace(node, operation="grouped_conv", channels=inputs)
        else:
            by_group = np.einsum("hwgio,gk->hwgiko", by_group, np.eye(groups, dtype=np.float32))
        weights = [by_group.reshape(height, width, groups * inputs, -1), np.broadcast_to(bias, outputs)]
        return self._add(node, weights, (*self._slid(node), outputs))

    def dense(self, x: int, kernel: np.ndarray, bias: Any) -> int:
        if self.shapes[x] != (1, 1, len(kernel)):
            raise ValueError("a matrix product does not fit its input")
        outputs = kernel.shape[1]
        return self._add(Node("dense", (x,)), [kernel, np.broadcast_to(bias, outputs)], (1, 1, outputs))

    def affine(self, x: int, scale: Any, offset: Any, may_fold: bool) -> int:
        """With `may_fold`, nothing else reads `x`, so a convolution that made it can do this work too."""
        scale, offset = (np.broadcast_to(each, self.shapes[x][2]) for each in (scale, offset))
        if may_fold and x and self.nodes[x - 1].operation in ("conv", "dense"):
            kernel, bias = self._weights[x - 1]
            self._weights[x - 1] = [kernel * scale, bias * scale + offset]
            return x
        return self._add(Node("affine", (x,)), [scale, offset], self.shapes[x])

    def elementwise(self, operation: Operation, *inputs: int) -> int:
        height, width, channels = np.broadcast_shapes(*(self.shapes[x] for x in inputs))
        return self._add(Node(operation, inputs), [], (height, width, channels))

    def prelu(self, x: int, slope: np.ndarray) -> int:
        return self._add(Node("prelu", (x,)), [np.broadcast_to(slope, self.shapes[x][2])], self.shapes[x])

    def pool(self, operation: Operation, x: int, window: tuple[int, int], strides: tuple[int, int]) -> int:
        node = Node(operation, (x,), window=window, strides=strides)
        return self._add(node, [], (*self._slid(node), self.shapes[x][2]))

    def global_average(self, x: int) -> int:
        return self.pool("average_pool", x, self.shapes[x][:2], (1, 1))

    def pad(self, x: int, pads: Pads, channels: int = 0) -> int:
        if not (any(pads) or channels):
            return x
        node = Node("pad", (x,), pads=pads, channels=channels)
        return self._add(node, [], (*self._slid(node), self.shapes[x][2] + channels))

    def flatten(self, x: int) -> int:
        """Channel by channel, as ONNX orders them."""
        return self._add(Node("flatten", (x,)), [], (1, 1, math.prod(self.shapes[x])))

    def _slid(self, node: Node) -> tuple[int, int]:
        sides = np.add(self.shapes[node.inputs[0]][:2], node.pads[:2]) + node.pads[2:]
        if min(node.strides) < 1 or (sides < node.window).any():
            raise ValueError("a window does not fit its input")
        height, width = ((sides - node.window) // node.strides + 1).tolist()
        return height, width

    def _add(self, node: Node, weights: list[np.ndarray], shape: tuple[int, int, int]) -> int:
        self.nodes.append(replace(node, shape=shape, weights=tuple(array.shape for array in weights)))
        self._weights.append(weights)
        self.shapes.append(shape)
        return len(self.nodes)
