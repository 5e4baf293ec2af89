"""Pretrained face embedders: the reader of ONNX files, and the Keras layer."""
