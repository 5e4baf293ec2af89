"""Prints a SavedModel's answer for pairs of files, in a process that cannot import this project or Keras."""

import json
import sys
from pathlib import Path

sys.modules.update(dict.fromkeys(["hybrid_tf", "beam_pipelines", "tfds_builders", "mtcnn", "keras"]))

import tensorflow as tf  # noqa: E402

model = tf.saved_model.load(sys.argv[1])
photos = [Path(path).read_bytes() for path in sys.argv[2:]]
answer = model.signatures["serving_default"](
    image_a=tf.constant(photos[::2]), image_b=tf.constant(photos[1::2])
)
print(json.dumps({name: values.numpy().tolist() for name, values in answer.items()}, default=bytes.decode))
