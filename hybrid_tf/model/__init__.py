"""The hybrid ConvNet-RBM: its description, its Keras models, and its folder on disk."""
