"""Pretrained face embedders: one description for all of them, a reader for each source, and a Keras layer."""
