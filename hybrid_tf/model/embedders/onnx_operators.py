"""The ONNX operators that face embedders use, as nodes of our graph. Anything else raises ValueError."""

from collections.abc import Mapping, Set
from typing import Any, TypeAlias

import numpy as np
import onnx

from hybrid_tf.presets.embedder import GraphBuilder, Pads

# The number of a value in our graph, or a constant.
Value: TypeAlias = int | np.ndarray

OPERATORS = frozenset().union(
    ("Conv", "Gemm", "MatMul", "BatchNormalization", "Add", "Sub", "Mul", "Div"),
    ("Relu", "PRelu", "LeakyRelu", "Sigmoid", "MaxPool", "AveragePool", "GlobalAveragePool"),
    ("Pad", "Flatten", "Reshape", "Unsqueeze", "Constant", "Identity", "Dropout"),
)


def tensor_values(tensor: Any) -> np.ndarray:
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        raise ValueError("it keeps an operator's constant in another file")
    return onnx.numpy_helper.to_array(tensor)


def convert(graph: GraphBuilder, node: Any, values: Mapping[str, Value], shared: Set[int]) -> Value:
    """`shared` are the values that several nodes read."""
    options = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    inputs = [values[name] if name else None for name in node.input]
    live = [each for each in inputs if isinstance(each, int)]
    if node.op_type in ("Identity", "Dropout"):
        return values[node.input[0]]
    if not live:
        return _constant(node.op_type, inputs, options)
    if node.op_type in ("Add", "Sub", "Mul", "Div"):
        return _arithmetic(graph, node.op_type, inputs, live[0] not in shared)
    if live != [x := inputs[0]]:
        raise _unsupported(node.op_type, "computed weights")
    return _layer(graph, node.op_type, x, inputs[1:], options, x not in shared)


def _unsupported(operator: str, what: str) -> ValueError:
    return ValueError(f"its operator {operator} is not supported with {what}")


def _constant(operator: str, inputs: list[Any], options: dict[str, Any]) -> np.ndarray:
    match operator:
        case "Constant":
            [value] = options.values()
            return tensor_values(value) if isinstance(value, onnx.TensorProto) else np.array(value)
        case "Reshape":
            return inputs[0].reshape(inputs[1])
        case "Unsqueeze":
            return np.expand_dims(inputs[0], tuple(options.get("axes") or inputs[1]))
    raise _unsupported(operator, "only constant inputs")


def _per_channel(operator: str, constant: np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
    """ONNX broadcasts from the last axis, which for a feature map is its width."""
    varies_in_space = shape[:2] != (1, 1) and constant.size > 1 and constant.shape[-2:] != (1, 1)
    if varies_in_space or constant.size not in (1, shape[2]):
        raise _unsupported(operator, f"a constant of shape {list(constant.shape)}")
    return constant.astype(np.float32).ravel()


def _arithmetic(graph: GraphBuilder, operator: str, inputs: list[Any], may_fold: bool) -> int:
    x, other = inputs if isinstance(inputs[0], int) else inputs[::-1]
    if operator in ("Sub", "Div") and (isinstance(other, int) or other is inputs[0]):
        raise _unsupported(operator, "a computed second input")
    if isinstance(other, int):
        return graph.elementwise("add" if operator == "Add" else "multiply", x, other)
    constant = _per_channel(operator, other, graph.shapes[x])
    if operator in ("Add", "Sub"):
        return graph.affine(x, 1.0, constant if operator == "Add" else -constant, may_fold)
    return graph.affine(x, constant if operator == "Mul" else 1 / constant, 0.0, may_fold)


def _layer(
    graph: GraphBuilder, operator: str, x: Any, weights: list[Any], options: dict[str, Any], may_fold: bool
) -> int:
    first, second, *_ = *weights, None, None
    bias, strides = 0.0 if second is None else second, tuple(options.get("strides", (1, 1)))
    if set(options.get("dilations", [1])) != {1}:
        raise _unsupported(operator, "dilations")
    for name in ("ceil_mode", "transA", "training_mode"):
        if options.get(name):
            raise _unsupported(operator, name)
    match operator:
        case "Conv":
            pads = _pads(options, graph.shapes[x], first.shape[2:], strides)
            return graph.conv(x, first, bias, strides, pads, options.get("group", 1))
        case "Gemm" | "MatMul":
            kernel = options.get("alpha", 1.0) * (first.T if options.get("transB") else first)
            return graph.dense(x, kernel, options.get("beta", 1.0) * np.ravel(bias))
        case "BatchNormalization":
            gamma, beta, mean, variance = (each.astype(np.float32) for each in weights)
            scale = gamma / np.sqrt(variance + options.get("epsilon", 1e-5))
            return graph.affine(x, scale, beta - mean * scale, may_fold)
        case "Relu" | "Sigmoid":
            return graph.elementwise("relu" if operator == "Relu" else "sigmoid", x)
        case "LeakyRelu":
            return graph.prelu(x, np.array(options.get("alpha", 0.01)))
        case "PRelu":
            # MXNet's exports give each channel's slope in a flat vector.
            slope = first[:, None, None] if first.ndim == 1 else first
            return graph.prelu(x, _per_channel(operator, slope, graph.shapes[x]))
        case "MaxPool" | "AveragePool":
            window = tuple(options["kernel_shape"])
            if any(_pads(options, graph.shapes[x], window, strides)):
                raise _unsupported(operator, "padding")
            return graph.pool("max_pool" if operator == "MaxPool" else "average_pool", x, window, strides)
        case "GlobalAveragePool":
            return graph.global_average(x)
        case "Pad":
            _, before, top, left, _, after, bottom, right = map(int, options.get("pads", first))
            is_zeros = options.get("mode", b"constant") == b"constant" and not options.get("value", bias)
            if before or after < 0 or not is_zeros:
                raise _unsupported(operator, "anything but zeros, around the maps and after the channels")
            return graph.pad(x, (top, left, bottom, right), after)
        case "Flatten" if options.get("axis", 1) == 1:
            return graph.flatten(x)
        case "Reshape" if len(first) == 2 and first[1] in (-1, np.prod(graph.shapes[x])):
            return graph.flatten(x)
    raise _unsupported(operator, "this shape")


def _pads(options: dict[str, Any], shape: tuple[int, int, int], window: Any, strides: Any) -> Pads:
    if not (mode := options.get("auto_pad", b"")).startswith(b"SAME"):
        top, left, bottom, right = options.get("pads", (0, 0, 0, 0))
        return top, left, bottom, right
    sides = np.array(shape[:2])
    total = np.maximum((sides - 1) // strides * strides + window - sides, 0)
    before = (total + (mode == b"SAME_LOWER")) // 2
    top, left, bottom, right = np.concatenate([before, total - before]).tolist()
    return top, left, bottom, right
