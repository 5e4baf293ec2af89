import numpy as np
import pytest

from hybrid_tf.faces.geometry import REGIONS
from hybrid_tf.model.pixel_statistics import pixel_statistics, shared_excess

NAMES = ("jaw_small_colour", "left_eye_small_colour", "right_eye_small_colour")
PLACES = [REGIONS[name] for name in NAMES]


def test_the_statistics_are_relative_brightness_and_edge_strength_and_survive_a_flip():
    rng = np.random.default_rng(0)
    greys = [
        rng.integers(top, size=region.shape[:2]) for top, region in zip((250, 40, 90), PLACES, strict=True)
    ]
    crops = {
        name: np.dstack([grey] * 3)[None].astype(np.uint8) for name, grey in zip(NAMES, greys, strict=True)
    }
    centres = [grey[10:21, grey.shape[1] // 4 : -(grey.shape[1] // 4)].mean() + 8 for grey in greys]
    steps = [np.abs(grey[1:] - grey[:-1]).mean() + np.abs(grey.T[1:] - grey.T[:-1]).mean() for grey in greys]
    edges = np.log([(step + 0.2) / (grey.mean() + 8) for step, grey in zip(steps, greys, strict=True)])
    brighter = np.log(centres[0] / np.sqrt(centres[1] * centres[2])) / 2
    expected = [[brighter, -brighter, edges[0], edges[1:].mean(), np.log(centres[0]) - brighter]]
    flipped = {region.mirror: crops[region.name][:, :, ::-1].copy() for region in PLACES}
    for each in (crops, flipped):
        np.testing.assert_allclose(pixel_statistics(each, PLACES), expected, atol=1e-4)


def test_a_black_face_has_finite_statistics():
    crops = {region.name: np.zeros((1, *region.shape), np.uint8) for region in PLACES}
    assert np.isfinite(pixel_statistics(crops, PLACES)).all()


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([1, -1, 1, -1, -2], [1, -1, 1, -1, -2], [0, 0, 0]),  # Usual.
        ([-4, 0, 0, 0, -9], [0, 0, 0, 0, 0], [0, 0, 0]),  # Only one face is dark.
        ([-4, 0, 0, 0, 0], [0, -4, 0, 0, 0], [0, 0, 0]),  # Each has another dark place.
        ([-4, 0, 0, 0, 0], [4, 0, 0, 0, 0], [0, 0, 0]),
        ([-4, 0, 0, 0, 0], [-2, 0, 0, 0, 0], [0.25, 0, 0]),
        ([0, 2, 0, 0, 0], [0, 4, 0, 0, 0], [0.25, 0, 0]),
        ([0, 0, 2, 0, 0], [0, 0, 2, 0, 0], [0.25, 0, 0]),
        ([0, 0, 9, 9, 9], [0, 0, 9, 9, 9], [0.6, 0, 0]),
        ([0, 0, -9, -2, 0], [0, 0, -9, -3, 0], [0, 1.75, 0]),
        ([0, 0, 0, 0, -4], [0, 0, 0, 0, -9], [0, 0, 1]),
    ],
)
def test_only_what_is_unusual_in_both_faces_at_one_place_is_shared(a, b, expected):
    a, b = np.float32([a]), np.float32([b])
    np.testing.assert_allclose([shared_excess(a, b)[0], shared_excess(b, a)[0]], [expected] * 2, atol=1e-6)
