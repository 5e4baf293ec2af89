"""Prepared datasets: their records, their augmentation, and pairs for training."""
