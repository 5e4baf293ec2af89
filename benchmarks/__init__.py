"""Measurements of accuracy and speed. Run each from the clone, as `python -m benchmarks.NAME`."""
