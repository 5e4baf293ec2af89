"""ONNX files for the tests: small networks shaped like published ones, and dlib's own weights."""

import itertools

import numpy as np
import onnx
from onnx import helper, numpy_helper

from hybrid_tf.presets.embedder import weight_name


class Writer:
    """Calling it adds an operator, whose inputs are names or arrays, and returns its output's name."""

    def __init__(self, side=112):
        self.side, self.nodes, self.tensors = side, [], []
        self.rng, self._names = np.random.default_rng(0), (f"v{number}" for number in itertools.count())

    def __call__(self, operator, *inputs, **options):
        names = [each if isinstance(each, str) else self._tensor(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [output := next(self._names)], **options))
        return output

    def _tensor(self, values):
        values = np.asarray(values)
        kind = np.int64 if values.dtype.kind == "i" else np.float32
        self.tensors.append(numpy_helper.from_array(values.astype(kind), name := next(self._names)))
        return name

    def conv(self, x, inputs, outputs, size=3, stride=1, groups=1, **options):
        kernel = self.rng.normal(0, (groups / inputs) ** 0.5 / size, (outputs, inputs // groups, size, size))
        options = options or {"pads": [size // 2] * 4}
        return self.norm(self("Conv", x, kernel, strides=[stride] * 2, group=groups, **options), outputs)

    def norm(self, x, channels):
        gamma, beta, mean, variance = self.rng.uniform((0.5, -1, -1, 0.5), (2, 1, 1, 2), (channels, 4)).T
        return self("BatchNormalization", x, gamma, beta, mean, variance, epsilon=2e-5)

    def prelu(self, x, channels):
        return self("PRelu", x, self.rng.uniform(0, 0.5, (channels, 1, 1)))

    def save(self, path, also=()):
        """`also` names further outputs."""
        chips = helper.make_tensor_value_info("chips", onnx.TensorProto.FLOAT, ["N", 3, self.side, self.side])
        names = *also, self.nodes[-1].output[0]
        outputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names]
        graph = helper.make_graph(self.nodes, "embedder", [chips], outputs, self.tensors)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
        return path


def iresnet():
    """As insightface's: normalisation before each block, with a squeeze-and-excitation gate in the last."""
    add = Writer()
    x = add.prelu(add.conv("chips", 3, 8), 8)
    for inputs, outputs, stride in ((8, 8, 2), (8, 8, 1), (8, 12, 2), (12, 16, 2), (16, 16, 2), (16, 16, 1)):
        branch = add.prelu(add.conv(add.norm(x, inputs), inputs, outputs), outputs)
        branch = add.conv(branch, outputs, outputs, stride=stride)
        if (inputs, stride) == (16, 1):
            branch = add("Mul", branch, add("Sigmoid", add.conv(add("GlobalAveragePool", branch), 16, 16, 1)))
        x = add("Add", branch, x if stride == 1 else add.conv(x, inputs, outputs, 1, stride))
    x = add("Flatten", add("Dropout", add.norm(x, 16)))
    add.norm(add("Gemm", x, add.rng.normal(0, 0.03, (24, 16 * 49)), add.rng.normal(size=24), transB=1), 24)
    return add


def mobilefacenet():
    """As SFace, it scales its own input. It has depthwise and grouped convolutions, and PyTorch's `view`."""
    add = Writer()
    x = add("Mul", add("Sub", add("Identity", "chips"), [127.5]), [1 / 128])
    x = add.prelu(add.conv(x, 3, 16, stride=2, auto_pad="SAME_UPPER"), 16)
    x = add("PRelu", add.conv(x, 16, 16, groups=8), add("Reshape", add.rng.random(16), [1, -1, 1, 1]))
    for stride in (2, 1, 2, 2):
        wide = add("LeakyRelu", add.conv(x, 16, 32, 1, groups=2), alpha=0.2)
        branch = add.conv(add("Relu", add.conv(wide, 32, 64, stride=stride, groups=32)), 64, 16, 1)
        x = add("Add", x, branch) if stride == 1 else branch
    x = add.conv(x, 16, 16, 7, groups=16, pads=[0] * 4)
    rows = add("Unsqueeze", add("Gather", add("Shape", x), 0), [0])
    add.norm(
        add("MatMul", add("Reshape", x, add("Concat", rows, [-1], axis=0)), add.rng.normal(size=(16, 24))), 24
    )
    return add


def dlib_resnet(pretrained, order=slice(None), scale=1.0):
    """It takes an ArcFace chip from -1 to 1, and cuts dlib's out of that. The options spoil its input."""
    embedder, add = pretrained.embedder, Writer(side=172)
    mixing = np.eye(3)[order, :, None, None] * scale * 127.5 * embedder.scale
    x = add("Conv", "chips", mixing, (127.5 - np.array(embedder.mean)) * embedder.scale)
    values = [add("Pad", x, [0, 0, -36, -11, 0, 0, 14, -11])]
    for number, node in enumerate(embedder.nodes):
        inputs = [values[each] for each in node.inputs]
        weights = [pretrained.weights[weight_name(number, index)] for index in range(len(node.weights))]
        top, left, bottom, right = node.pads
        match node.operation:
            case "conv":
                kernel = weights[0].transpose(3, 2, 0, 1)
                x = add("Conv", *inputs, kernel, weights[1], strides=node.strides, pads=node.pads)
            case "max_pool" | "average_pool":
                operator = node.operation.title().replace("_", "")
                x = add(operator, *inputs, kernel_shape=node.window, strides=node.strides)
            case "pad":
                x = add("Pad", *inputs, [0, 0, top, left, 0, node.channels, bottom, right])
            case "dense":
                x = add("Gemm", add("Flatten", *inputs), *weights)
            case _:
                x = add(node.operation.title(), *inputs)
        values.append(x)
    return add
