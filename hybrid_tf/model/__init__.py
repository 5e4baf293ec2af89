"""The hybrid network, its recipes and its folder. They run on any Keras back end, without TensorFlow."""
