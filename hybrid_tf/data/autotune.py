"""Options for the tf.data pipelines that run long."""

import tensorflow as tf


def without_autotune() -> tf.data.Options:
    """When a pipeline ends, its tuner's thread may sleep on, and dropping the iterator then waits for it."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return options
