"""Keras layers of the hybrid ConvNet-RBM. They use `keras.ops` alone, so they run on any back end."""

from hybrid_tf.errors import require_extra

require_extra("tensorflow", "keras")

from hybrid_tf.layers.classification_rbm import ClassificationRBM  # noqa: E402
from hybrid_tf.layers.local_contrast import LocalContrastNormalization  # noqa: E402
from hybrid_tf.layers.locally_shared_conv import LocallySharedConv2D  # noqa: E402

__all__ = ["ClassificationRBM", "LocalContrastNormalization", "LocallySharedConv2D"]
