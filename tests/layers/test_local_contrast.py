import numpy as np
from scipy.ndimage import gaussian_filter

from hybrid_tf.layers import LocalContrastNormalization


def test_equals_scipy_filters():
    crops = np.random.default_rng(0).integers(256, size=(2, 39, 31, 3), dtype=np.uint8)

    def blur(x):
        weighted, weights = (gaussian_filter(y, (0, 2, 2, 0), mode="constant") for y in (x, np.ones_like(x)))
        return weighted / weights

    detail = crops - blur(crops.astype(float))
    expected = detail / (np.sqrt(blur(np.mean(detail**2, axis=3, keepdims=True))) + 5)
    np.testing.assert_allclose(LocalContrastNormalization(sigma=2, floor=5)(crops), expected, atol=1e-4)


def test_a_flat_crop_becomes_zero():
    np.testing.assert_allclose(LocalContrastNormalization()(np.full((1, 31, 31, 1), 255.0)), 0, atol=1e-4)
