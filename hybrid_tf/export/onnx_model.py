"""A model as whole ONNX files, for programs in other languages."""

from pathlib import Path
from typing import Any

import onnx
import tensorflow as tf

from hybrid_tf.export.model_graphs import FACES, as_sides, embed, encoded_specs, of_pairs, score, traced
from hybrid_tf.faces.settings import ALIGNMENT_VERSION
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.presets.folder import Preset


def write_onnx_model(preset: Preset, folder: Path, threshold: float) -> None:
    model = Hybrid.from_stored(preset)
    specs, rescaled = encoded_specs(model), preset.info.rescaling or tf.identity

    def compare(*tensors: tf.Tensor) -> Any:
        return rescaled(score(model, as_sides(specs, tensors))[0])

    def verify(*tensors: tf.Tensor) -> Any:
        sides = ({**x, "vector": embed(model, *x.values())} for x in as_sides(FACES, tensors))
        return rescaled(score(model, sides)[0])

    graphs = {"model": traced(model, verify, of_pairs(FACES), "probability")}
    if model.identity:
        graphs["embed"] = traced(model, lambda *faces: embed(model, *faces), FACES, "vector")
        graphs["compare"] = traced(model, compare, of_pairs(specs), "probability")
    facts = {"model": preset.name, "threshold": str(threshold), "alignment": str(ALIGNMENT_VERSION)}
    folder.mkdir()
    for name, graph in graphs.items():
        whole = onnx.ModelProto.FromString(graph.onnx)
        for tensor in (each for each in whole.graph.initializer if each.name in graph.weights):
            tensor.CopyFrom(
                onnx.numpy_helper.from_array(preset.weights[tensor.name].astype("f"), tensor.name)
            )
        onnx.helper.set_model_props(whole, facts)
        onnx.save(whole, folder / f"{name}.onnx")
