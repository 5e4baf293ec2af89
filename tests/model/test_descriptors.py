import numpy as np
from scipy import ndimage

from hybrid_tf.faces.geometry import REGIONS
from hybrid_tf.model.descriptors import describe, descriptor_sizes

NAMES = ("eyes_small_colour", "left_eye_small_colour", "right_eye_small_colour", "nose_small_grey")
CHOSEN = [REGIONS[name] for name in NAMES]
CROPS = {
    region.name: np.random.default_rng(seed).integers(256, size=(2, *region.shape), dtype=np.uint8)
    for seed, region in enumerate(CHOSEN)
}
# One face looks ahead, and one far to the right.
LANDMARKS = np.full((2, 5, 2), 80, np.float32)
LANDMARKS[1, 2, 0] = 130


def pooled(planes):
    rows, columns = (range(0, side - 4, 4) for side in planes.shape[:2])
    return np.array([[planes[y : y + 5, x : x + 5].mean(axis=(0, 1)) for x in columns] for y in rows])


def cells_by_loop(crop):
    grey = crop @ [0.299, 0.587, 0.114]
    across, down = (ndimage.sobel(grey, axis)[1:-1, 1:-1] / 8 for axis in (1, 0))
    slopes = np.dstack([np.cos(angle) * across + np.sin(angle) * down for angle in np.arange(8) * np.pi / 4])
    gradients = np.sqrt(pooled(np.maximum(slopes - 0.7 * slopes.max(axis=2, keepdims=True), 0)))
    colours = pooled(np.log(crop[1:-1, 1:-1] + 16.0))
    red, green, blue = np.moveaxis(colours - colours.mean(axis=(0, 1)), 2, 0)
    colours = np.dstack([(red + green + blue) / 3, 3 * (red - green), 3 * (blue - green)])
    return np.dstack([gradients / np.linalg.norm(gradients), 0.3 * colours / np.linalg.norm(colours)])


def test_a_descriptor_adds_the_cells_of_a_crop_and_of_its_flip_and_favours_the_near_side():
    eyes, eye = np.split(np.asarray(describe(CROPS, LANDMARKS, CHOSEN)), descriptor_sizes(CHOSEN)[:1], axis=1)
    for face, (near, far) in enumerate([(1, 1), (1.5, 0.5)]):
        band, left, right = (CROPS[name][face] for name in NAMES[:3])
        expected = (near * cells_by_loop(band) + far * cells_by_loop(band[:, ::-1]))[:, :5]
        np.testing.assert_allclose(eyes[face], expected.ravel(), atol=1e-4)
        expected = near * cells_by_loop(left) + far * cells_by_loop(right[:, ::-1])
        np.testing.assert_allclose(eye[face], expected.ravel(), atol=1e-4)


def test_flipping_a_turned_face_changes_no_descriptor():
    flipped = {region.name: CROPS[region.mirror][:, :, ::-1].copy() for region in CHOSEN}
    ours, mirrored = describe(CROPS, LANDMARKS, CHOSEN), describe(flipped, 160 - LANDMARKS, CHOSEN)
    np.testing.assert_allclose(ours, mirrored, atol=1e-4)


def test_a_blank_crop_has_a_finite_descriptor():
    blank = {name: np.zeros_like(crops) for name, crops in CROPS.items()}
    assert np.abs(describe(blank, LANDMARKS, CHOSEN)).max() < 0.01
