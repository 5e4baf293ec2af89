"""Davis King's ResNet, read from the file that dlib serialised."""

import io
import math

import numpy as np

from hybrid_tf.presets.dlib_file import NAME, SHA256
from hybrid_tf.presets.embedder import Embedder, GraphBuilder, Pretrained, chip_region

# The window of our aligned face that is most like dlib's own chip.
_CHIP = chip_region((80.0, 96.5), 120.0, 150)
_MEAN, _SCALE = (122.782, 117.001, 104.298), 1 / 256
_BLOCKS = 14


def read_dlib_resnet(content: bytes) -> Pretrained:
    """`content` must have passed its checksum: this reads that one file, not dlib's format in general."""
    file, graph = _Reader(content), GraphBuilder(_CHIP)

    def conv(x: int) -> int:
        file.skip_to(b"con_4")
        values = file.tensor()
        filters, rows, columns, *strides, down, across = (file.integer() for _ in range(7))
        kernel = values[:-filters].reshape(filters, -1, rows, columns)
        x = graph.conv(x, kernel, values[-filters:], (strides[0], strides[1]), (down, across, down, across))
        file.skip_to(b"affine_")
        scale, offset = np.split(file.tensor(), 2)
        return graph.affine(x, scale, offset, may_fold=True)

    x = graph.pool("max_pool", graph.elementwise("relu", conv(0)), (3, 3), (2, 2))
    for _ in range(_BLOCKS):
        branches = [conv(graph.elementwise("relu", conv(x))), x]
        if graph.shapes[branches[0]] != graph.shapes[x]:
            branches[1] = graph.pool("average_pool", x, (2, 2), (2, 2))
        # dlib adds tensors of unequal shape as if zeros followed the smaller one.
        shapes = np.array([graph.shapes[each] for each in branches])
        padded = [
            graph.pad(each, (0, 0, rows, columns), channels)
            for each, (rows, columns, channels) in zip(
                branches, (shapes.max(0) - shapes).tolist(), strict=True
            )
        ]
        x = graph.elementwise("relu", graph.elementwise("add", *padded))
    file.skip_to(b"fc_2")
    outputs, inputs = file.integer(), file.integer()
    graph.dense(graph.global_average(x), file.tensor().reshape(inputs, outputs), 0.0)
    embedder = Embedder(NAME, SHA256, _CHIP, _MEAN, _SCALE, outputs, tuple(graph.nodes))
    return Pretrained(embedder, graph.weights)


class _Reader(io.BytesIO):
    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._content = content

    def skip_to(self, layer: bytes) -> None:
        self.seek(self._content.index(layer, self.tell()) + len(layer))

    def integer(self) -> int:
        """Its first byte's low four bits say how many little-endian bytes follow."""
        return int.from_bytes(self.read(self.read(1)[0] & 0x0F), "little")

    def tensor(self) -> np.ndarray:
        _version, *sizes = (self.integer() for _ in range(5))
        return np.frombuffer(self.read(4 * math.prod(sizes)), "<f4")
