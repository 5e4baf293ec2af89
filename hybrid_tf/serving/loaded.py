"""An export, loaded into this process and warmed up as TensorFlow Serving would."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2

from hybrid_tf.serving.warm_up import read_warm_up

Columns = Mapping[str, np.ndarray]


class LoadedModel:
    """`signatures` has each one's definition by name."""

    def __init__(self, export: Path) -> None:
        [graph] = saved_model_pb2.SavedModel.FromString((export / "saved_model.pb").read_bytes()).meta_graphs
        self._model = tf.saved_model.load(str(export))
        self.signatures = {
            name: meta_graph_pb2.SignatureDef.FromString(graph.signature_def[name].SerializeToString())
            for name in self._model.signatures
        }
        for signature, inputs in read_warm_up(export):
            self.predict(signature, inputs)

    def predict(self, signature: str, inputs: Columns) -> Columns:
        """A corrupt file fails only its own row, where in TensorFlow Serving it fails the batch."""
        try:
            return self._call(signature, inputs)
        except tf.errors.InvalidArgumentError:
            if "status" not in self.signatures[signature].outputs:
                raise
        # Empty files take the corrupt ones' places, and their rows get the true cause.
        corrupt = {name: np.array(list(map(self._is_corrupt, files))) for name, files in inputs.items()}
        emptied = {name: np.where(corrupt[name], np.array(b"", object), inputs[name]) for name in inputs}
        outputs = self._call(signature, emptied)
        for name, rows in corrupt.items():
            prefix = f"{name}: ".encode() if len(inputs) > 1 else b""
            outputs["status"][rows & (outputs["status"] == prefix + b"empty file")] = prefix + b"corrupt file"
        return outputs

    def _is_corrupt(self, file: bytes) -> bool:
        try:
            self._call("align", {"image": np.array([file], object)})
        except tf.errors.InvalidArgumentError:
            return True
        return False

    def _call(self, signature: str, inputs: Columns) -> Columns:
        outputs = self._model.signatures[signature](
            **{name: tf.constant(each) for name, each in inputs.items()}
        )
        return {name: each.numpy() for name, each in outputs.items()}
