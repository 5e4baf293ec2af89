"""An export, loaded into this process and warmed up. Pillow decodes for it, so it reads every format."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2

from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.photos import read_photo
from hybrid_tf.runtime import usable_cores
from hybrid_tf.serving.decoding import CORRUPT
from hybrid_tf.serving.graph import Outputs
from hybrid_tf.serving.headers import JPEG, PNG
from hybrid_tf.serving.warm_up import read_warm_up

Columns = Mapping[str, np.ndarray]
Row = dict[str, Any]


class LoadedModel:
    """`signatures` has each one's definition by name."""

    def __init__(self, export: Path) -> None:
        [graph] = saved_model_pb2.SavedModel.FromString((export / "saved_model.pb").read_bytes()).meta_graphs
        self._model = tf.saved_model.load(str(export))
        self._helpers = ThreadPoolExecutor(usable_cores())
        self.signatures = {
            name: meta_graph_pb2.SignatureDef.FromString(graph.signature_def[name].SerializeToString())
            for name in self._model.signatures
        }
        for signature, inputs in read_warm_up(export):
            list(self.predict(signature, inputs))

    def predict(self, signature: str, inputs: Columns) -> Iterator[Row]:
        """Computes each row only when it is asked for, and holds one row's pixels at a time."""
        for values in zip(*inputs.values(), strict=True):
            outputs = self._answer(signature, dict(zip(inputs, values, strict=True)))
            yield {name: outputs[name].numpy() for name in sorted(self.signatures[signature].outputs)}

    def _answer(self, signature: str, row: Row) -> Outputs:
        if signature == "align":
            return self._from_file(row["image"])
        if signature == "aligned":
            sides = (self._model.from_aligned(row[f"face_{x}"], row[f"landmarks_{x}"]) for x in "ab")
            return self._model.compare(tf.constant("face"), *sides)
        # Finding a face keeps about one core busy, so the two photos are searched side by side.
        b = self._helpers.submit(self._from_file, row["image_b"])
        return self._model.compare(tf.constant("image"), self._from_file(row["image_a"]), b.result())

    def _from_file(self, file: bytes) -> Outputs:
        try:
            fault, pixels = "", read_photo(file, "photo")
        except PhotoError as error:
            fault, pixels = self._fault(file, error), np.zeros((1, 1, 3), np.uint8)
        return self._model.from_pixels(tf.constant(fault), tf.constant(pixels))

    def _fault(self, file: bytes, error: PhotoError) -> str:
        """In a few words, which for a JPEG or PNG are those that TensorFlow Serving would give."""
        if not file or file.startswith((JPEG, PNG)):
            try:
                return self._model.check_file(tf.constant(file))[0].numpy().decode() or CORRUPT
            except tf.errors.OpError:  # Its compressed metadata is damaged.
                return CORRUPT
        cause = str(error).removeprefix("photo: ").partition(";")[0]
        return CORRUPT if cause.startswith("cannot be read") else cause
