"""Telling a re-saved copy of a photo from another photo of the same person, by the aligned faces' pixels."""

import numpy as np
from PIL import Image, ImageFilter

# Without the surroundings, which a crop may have cut.
_FACE, _SIZE = (24, 36, 136, 156), (28, 30)
# Two photos of one person seldom correlate this well, even if they were taken in one minute.
LEAST_CORRELATION = 0.93


def fingerprint(image: np.ndarray) -> np.ndarray:
    """Coarse detail, of unit length. Size, compression, brightness and colour hardly change it."""
    grey = Image.fromarray(image).convert("L")
    detail, shading = (
        np.asarray(grey.filter(ImageFilter.GaussianBlur(radius)).resize(_SIZE, box=_FACE), np.float32)
        for radius in (1.5, 6)
    )
    return (difference := (detail - shading).ravel()) / (np.linalg.norm(difference) + 1e-6)
