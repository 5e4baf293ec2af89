"""The SavedModel for TensorFlow Serving, which decodes photos and finds faces in its own graph."""
