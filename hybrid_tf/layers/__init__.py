"""Keras layers of the hybrid ConvNet-RBM. They use `keras.ops` alone, so they run on any back end."""

from hybrid_tf.layers.classification_rbm import ClassificationRBM
from hybrid_tf.layers.local_contrast import LocalContrastNormalization
from hybrid_tf.layers.locally_shared_conv import LocallySharedConv2D

__all__ = ["ClassificationRBM", "LocalContrastNormalization", "LocallySharedConv2D"]
