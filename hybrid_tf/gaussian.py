"""A Gaussian blur along one axis, as a matrix."""

import numpy as np


def gaussian_matrix(length: int, sigma: float) -> np.ndarray:
    """Row i holds pixel i's neighbourhood, renormalised where the edge cuts it."""
    distances = np.subtract.outer(np.arange(length), np.arange(length)) / sigma
    # Cut at four sigmas: the far tail would be denormal floats, which are slow.
    weights = np.exp(-0.5 * distances**2) * (np.abs(distances) <= 4)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
