"""From a TensorFlow function to an ONNX graph that lacks its weights."""

import logging
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import tensorflow as tf
from tf2onnx.tfonnx import process_tf_graph

from hybrid_tf.graph import StoredGraph

_OPSET, _IR_VERSION = 18, 8
Tensors = Mapping[str, tf.Tensor]


def as_onnx(
    function: Callable[..., Any],
    inputs: Mapping[str, tf.TensorSpec],
    outputs: Sequence[str],
    weight_shapes: Mapping[str, Sequence[int]],
) -> StoredGraph:
    """`function` takes the weights by name, and then the `inputs`."""
    names = [*weight_shapes, *inputs]

    @tf.function(autograph=False)
    def flat(*tensors: tf.Tensor) -> list[tf.Tensor]:
        weights = dict(zip(weight_shapes, tensors, strict=False))
        return tf.nest.flatten(function(weights, *tensors[len(weights) :]))

    traced = flat.get_concrete_function(*map(tf.TensorSpec, weight_shapes.values()), *inputs.values())
    ends = [each.name for each in traced.inputs], [each.name for each in traced.outputs]
    renamed = dict(zip(ends[0] + ends[1], [*names, *outputs], strict=True))
    logging.getLogger("tf2onnx").setLevel("ERROR")
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(traced.graph.as_graph_def(add_shapes=True), name="")
        # Not by `tf2onnx.convert`, whose optimisers take minutes. ONNX Runtime does their work.
        converted = process_tf_graph(
            graph, opset=_OPSET, input_names=ends[0], output_names=ends[1], tensors_to_rename=renamed
        )
        model = converted.make_model("", graph_name="hybrid-tf")
    model.ir_version = _IR_VERSION
    model = _simplified(model)
    used = {name for node in model.graph.node for name in node.input}
    weights = tuple(name for name in weight_shapes if name in used)
    described = {each.name: each for each in model.graph.input}
    del model.graph.input[:]
    model.graph.input.extend(described[name] for name in inputs)
    model.graph.initializer.extend(_absent(name, weight_shapes[name]) for name in weights)
    return StoredGraph(model.SerializeToString(), weights)


def _simplified(model: Any) -> Any:
    """With constants folded and idle nodes gone, so that it opens sooner. It keeps to standard operators."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.log_severity_level = (
        onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC,
        3,
    )
    with tempfile.TemporaryDirectory() as scratch:
        options.optimized_model_filepath = str(Path(scratch, "simplified.onnx"))
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        simplified = onnx.load(options.optimized_model_filepath)
    del simplified.opset_import[:], simplified.graph.value_info[:]
    simplified.opset_import.add(version=_OPSET)
    return simplified


def _absent(name: str, shape: Sequence[int]) -> Any:
    tensor = onnx.TensorProto(name=name, dims=shape, data_type=onnx.TensorProto.FLOAT)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights")
    return tensor
