import numpy as np
import pytest
from PIL import Image

from hybrid_tf.convnets.regions import crop_regions
from hybrid_tf.faces.geometry import CANVAS_WIDTH, LANDMARKS, MIRRORED_LANDMARKS, REGIONS
from hybrid_tf.faces.selection import faces_in


@pytest.fixture(scope="module")
def faces(portraits):
    both = (faces_in(portraits / name)[0].aligned for name in ("collins.png", "hopper.jpg"))
    return list(map(np.stack, zip(*both, strict=True)))


def test_all_60_crops_equal_pillow(faces):
    crops = crop_regions(*faces, REGIONS.values())
    assert len(crops) == 60
    for row, (image, landmarks) in enumerate(zip(*faces, strict=True)):
        for name, region in REGIONS.items():
            height, width, channels = region.shape
            x, y = landmarks[LANDMARKS.index(region.centre)] if region.centre in LANDMARKS else region.centre
            down, across = region.height / 2, region.height / 2 * width / height
            window = (x - across, y - down, x + across, y + down)
            expected = Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR, window)
            expected = np.atleast_3d(expected.convert("L") if channels == 1 else expected)
            np.testing.assert_allclose(crops[name][row].numpy().astype(int), expected, atol=1, err_msg=name)


def test_a_flipped_face_has_the_mirrored_regions(faces):
    images, landmarks = faces
    flipped_landmarks = np.float32(landmarks[:, MIRRORED_LANDMARKS] * [-1, 1] + [CANVAS_WIDTH, 0])
    plain = crop_regions(images, landmarks, REGIONS.values())
    flipped = crop_regions(images[:, :, ::-1], flipped_landmarks, REGIONS.values())
    for name, region in REGIONS.items():
        np.testing.assert_allclose(
            flipped[name].numpy().astype(int), plain[region.mirror][:, :, ::-1], atol=1
        )


def test_a_window_beyond_the_canvas_repeats_the_edge():
    images, landmarks = np.full((1, 176, 160, 3), 200, np.uint8), np.full((1, 5, 2), -500, np.float32)
    assert np.all(crop_regions(images, landmarks, [REGIONS["nose_large_grey"]])["nose_large_grey"] == 200)
