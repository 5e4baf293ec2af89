"""Models for other runtimes: the ONNX graphs that the engine runs, and the SavedModel."""
