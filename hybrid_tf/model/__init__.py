"""The hybrid network in Keras. It runs on any back end, without TensorFlow."""
